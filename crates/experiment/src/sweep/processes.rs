//! Runs as processes, so that one's crash is its own, each on cores that it has to itself.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::SweepRun;
use crate::RunError;
use crate::error::At;

const POLL: Duration = Duration::from_millis(10);

/// Pins the process to the `slot`th group of `cores` among ours, and has it killed if we are.
#[cfg(target_os = "linux")]
fn confine(command: &mut Command, slot: usize, cores: usize) {
    use std::os::unix::process::CommandExt;

    const SIZE: usize = size_of::<libc::cpu_set_t>();
    // SAFETY: all zeros is the empty set, the calls get its true size, and every index is below `CPU_SETSIZE`. Between
    // fork and exec only system calls are made.
    unsafe {
        let (mut ours, mut own, parent) = (std::mem::zeroed(), std::mem::zeroed(), libc::getpid());
        libc::sched_getaffinity(0, SIZE, &mut ours);
        let allowed = (0..libc::CPU_SETSIZE as usize).filter(|&core| libc::CPU_ISSET(core, &ours));
        allowed.skip(slot * cores).take(cores).for_each(|core| libc::CPU_SET(core, &mut own));
        command.pre_exec(move || {
            libc::sched_setaffinity(0, SIZE, &own);
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            if libc::getppid() == parent { Ok(()) } else { Err(std::io::ErrorKind::Interrupted.into()) }
        });
    }
}

#[cfg(not(target_os = "linux"))]
fn confine(_: &mut Command, _: usize, _: usize) {}

/// Dropping it asks the run to save, and waits for that.
struct Process<'a>(Child, &'a SweepRun);

impl Process<'_> {
    fn ask_to_stop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            // SAFETY: the child has not been reaped, so the number is still its own.
            unsafe { libc::kill(self.0.id() as libc::pid_t, libc::SIGTERM) };
        }
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        self.ask_to_stop();
        self.0.wait().ok();
    }
}

fn start(program: &Path, folder: &Path, slot: usize, cores: usize) -> Result<Child, RunError> {
    let (log, mut command) = (folder.with_extension("log"), Command::new(program));
    command.arg("train").arg("--out").arg(folder).arg(folder.with_extension("toml"));
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::options().create(true).append(true).open(&log).at(&log)?);
    // Ctrl-C reaches the sweep alone, which passes it on once.
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    confine(&mut command, slot, cores);
    command.spawn().at(program)
}

fn failure(folder: &Path, status: ExitStatus) -> String {
    let log = String::from_utf8_lossy(&fs::read(folder.with_extension("log")).unwrap_or_default()).into_owned();
    let last = log.lines().last().and_then(|line| line.strip_prefix("error: "));
    last.map_or(format!("it ended with {status}"), str::to_owned)
}

/// Trains these runs under `out`, and tells `ended` of each, with the cause if it failed.
pub(super) fn train_all<'a>(
    mut runs: impl Iterator<Item = &'a SweepRun>,
    (program, out, cores): (&Path, &Path, usize),
    stop: &AtomicBool,
    ended: &mut dyn FnMut(&SweepRun, Option<String>),
) -> Result<(), RunError> {
    let mut slots: Vec<Option<Process>> = (0..(lojfer_eval::cores() / cores).max(1)).map(|_| None).collect();
    while !stop.load(Ordering::Relaxed) {
        for (index, slot) in slots.iter_mut().enumerate() {
            if let Some(Process(child, run)) = slot
                && let Some(status) = child.try_wait().at(program)?
            {
                ended(run, (!status.success()).then(|| failure(&out.join(&run.folder), status)));
                *slot = None;
            }
            if slot.is_none()
                && let Some(run) = runs.next()
            {
                *slot = Some(Process(start(program, &out.join(&run.folder), index, cores)?, run));
            }
        }
        if slots.iter().all(Option::is_none) {
            return Ok(());
        }
        std::thread::sleep(POLL);
    }
    slots.iter_mut().flatten().for_each(Process::ask_to_stop);
    Err(lojfer_arena::ArenaError::Interrupted.into())
}
