//! A child process in a group of its own. It is spared the terminal's Ctrl-C, and ends with all that it has started.

use std::io;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command};

/// A child's standard input, output and error, if they are piped.
type Pipes = Option<(ChildStdin, ChildStdout, ChildStderr)>;

/// The group is killed when this is dropped.
#[cfg(unix)]
pub(super) struct Group(std::process::Child);

#[cfg(unix)]
impl Group {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;

        #[cfg(target_os = "linux")]
        // SAFETY: `prctl` is a plain system call, which is allowed between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
        command.process_group(0).spawn().map(Self)
    }

    pub fn take_pipes(&mut self) -> Pipes {
        Some((self.0.stdin.take()?, self.0.stdout.take()?, self.0.stderr.take()?))
    }
}

/// The group is a job object, which is killed when this is dropped.
#[cfg(windows)]
pub(super) struct Group(Box<dyn process_wrap::std::ChildWrapper>);

#[cfg(windows)]
impl Group {
    pub fn spawn(command: Command) -> io::Result<Self> {
        use process_wrap::std::{CommandWrap, CreationFlags, JobObject, KillOnDrop};

        const NEW_PROCESS_GROUP: CreationFlags = CreationFlags(0x200);
        CommandWrap::from(command).wrap(NEW_PROCESS_GROUP).wrap(KillOnDrop).wrap(JobObject).spawn().map(Self)
    }

    pub fn take_pipes(&mut self) -> Pipes {
        Some((self.0.stdin().take()?, self.0.stdout().take()?, self.0.stderr().take()?))
    }
}

impl Group {
    /// The child's process id.
    pub fn id(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        // SAFETY: a plain system call. The child is not yet reaped, so its id still names its own group.
        unsafe {
            libc::kill(-(self.id() as libc::pid_t), libc::SIGKILL);
        }
        self.0.kill().ok();
        self.0.wait().ok();
    }
}
