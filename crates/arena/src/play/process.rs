//! A child process that is spoken to in lines, and that cannot block us, flood us or outlive us.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, RecvTimeoutError, Sender};

use super::{EndReason, Fault};
use crate::ArenaError;

const MAX_LINE_BYTES: u64 = 1 << 20;
/// An answer may be preceded by this much output, and this much more for each second that it takes.
const OUTPUT_BYTES: f64 = 2e6;
const OUTPUT_BYTES_A_SECOND: f64 = 2e5;
const STOP_POLL: Duration = Duration::from_millis(50);
const TIME_TO_QUIT: Duration = Duration::from_millis(200);

pub(super) struct Process {
    child: Child,
    input: Sender<String>,
    output: Receiver<Vec<u8>>,
}

impl Process {
    pub fn spawn(words: &[String]) -> std::io::Result<Self> {
        let mut command = Command::new(&words[0]);
        // In a group of its own it is spared the terminal's Ctrl-C, and can be ended with all that it has started.
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
        #[cfg(target_os = "linux")]
        // SAFETY: `prctl` is a plain system call, which is allowed between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
        let mut child = command.spawn()?;
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both were piped");
        let ((input, to_write), (read, output)) = (channel::unbounded::<String>(), channel::bounded(256));
        std::thread::spawn(move || to_write.iter().try_for_each(|text| stdin.write_all(text.as_bytes())));
        std::thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            loop {
                let mut line = Vec::new();
                let length = stdout.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line);
                if length.unwrap_or(0) == 0 || read.send(line).is_err() {
                    break;
                }
            }
        });
        Ok(Self { child, input, output })
    }

    /// Sends lines. If the process has gone, the next wait says so.
    pub fn send(&self, lines: &str) {
        self.input.send(format!("{lines}\n")).ok();
    }

    /// Shows `visit` each line until one starts with the word `awaited`, and returns the rest of that one.
    pub fn wait_for(
        &self,
        awaited: &str,
        limit: Duration,
        stop: &AtomicBool,
        mut visit: impl FnMut(&str),
    ) -> Result<String, Fault> {
        let (began, mut bytes) = (Instant::now(), 0);
        let forfeit = |reason, what: &str| Err(Fault::Forfeit(reason, format!("{what} before `{awaited}`")));
        while let Some(left) = limit.checked_sub(began.elapsed()) {
            if stop.load(Ordering::Relaxed) {
                return Err(ArenaError::Interrupted.into());
            }
            let line = match self.output.recv_timeout(left.min(STOP_POLL)) {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return forfeit(EndReason::Crash, "exited"),
            };
            bytes += line.len();
            if bytes as f64 > OUTPUT_BYTES + OUTPUT_BYTES_A_SECOND * began.elapsed().as_secs_f64() {
                return forfeit(EndReason::Flood, "wrote megabytes");
            }
            let line = String::from_utf8_lossy(&line);
            match line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), "")) {
                (word, rest) if word == awaited => return Ok(rest.to_owned()),
                _ => visit(line.trim()),
            }
        }
        forfeit(EndReason::Hang, &format!("let {:.1} s pass", limit.as_secs_f64()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.send("quit");
        let deadline = Instant::now() + TIME_TO_QUIT;
        while Instant::now() < deadline && self.output.recv_deadline(deadline).is_ok() {}
        // SAFETY: a plain system call. The child is not yet reaped, so its id still names its own group.
        unsafe { libc::kill(-(self.child.id() as libc::pid_t), libc::SIGKILL) };
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
