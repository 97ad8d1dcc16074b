//! A child process that is spoken to in lines, and that cannot block us, flood us or outlive us.

use std::io::{BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, RecvTimeoutError, Sender};

use super::group::Group;
use super::{EndReason, Fault};
use crate::ArenaError;

const MAX_LINE_BYTES: usize = 1 << 20;
/// An answer may be preceded by this much output, and this much more for each second that it takes.
const OUTPUT_BYTES: f64 = 2e6;
const OUTPUT_BYTES_PER_SECOND: f64 = 2e5;
const QUEUED_LINES: usize = 256;
const SHOWN_ERROR_CHARS: usize = 300;
const STOP_POLL: Duration = Duration::from_millis(50);
const TIME_TO_QUIT: Duration = Duration::from_millis(200);

/// How long to wait for an answer.
#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    /// Silence does not count until this much time has passed.
    pub allotted: Duration,
    /// The longest silence.
    pub silence: Duration,
    /// The longest wait, however much is written.
    pub total: Duration,
}

pub(super) struct Process {
    child: Group,
    input: Sender<String>,
    output: Receiver<Vec<u8>>,
    /// The last line of its standard error, once that is closed.
    last_error: Receiver<Vec<u8>>,
}

/// The lines of a stream, each with its ending, which UCI lets be `\n` or `\r`. One that is too long comes in parts.
fn lines(stream: impl Read) -> impl Iterator<Item = Vec<u8>> {
    let mut bytes = BufReader::new(stream).bytes().map_while(Result::ok);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        for byte in bytes.by_ref().take(MAX_LINE_BYTES) {
            line.push(byte);
            if matches!(byte, b'\n' | b'\r') {
                break;
            }
        }
        (!line.is_empty()).then_some(line)
    })
}

/// Undoes what the wheel's launcher set to find libtorch. Another program would otherwise load all of CUDA too.
fn restore_environment(command: &mut Command) {
    const SAVED: &str = "LOJFER_OUTER_";
    for (saved_name, value) in std::env::vars_os() {
        let Some(name) = saved_name.to_str().and_then(|name| name.strip_prefix(SAVED)) else { continue };
        command.env_remove(&saved_name).env_remove(name);
        if !value.is_empty() {
            command.env(name, value);
        }
    }
}

impl Process {
    pub fn spawn(words: &[String]) -> std::io::Result<Self> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        restore_environment(&mut command);
        let mut child = Group::spawn(command)?;
        let (mut stdin, stdout, stderr) = child.take_pipes().expect("they were piped");
        let (input, to_write) = channel::unbounded::<String>();
        let (line_sender, output) = channel::bounded(QUEUED_LINES);
        let (error_sender, last_error) = channel::bounded(1);
        std::thread::spawn(move || to_write.iter().try_for_each(|text| stdin.write_all(text.as_bytes())));
        std::thread::spawn(move || lines(stdout).try_for_each(|line| line_sender.send(line)));
        std::thread::spawn(move || {
            if let Some(line) = lines(stderr).filter(|line| !line.trim_ascii().is_empty()).last() {
                error_sender.send(line).ok();
            }
        });
        Ok(Self { child, input, output, last_error })
    }

    /// The program that it is running, where the system says.
    pub fn executable(&self) -> Option<PathBuf> {
        std::fs::read_link(format!("/proc/{}/exe", self.child.id())).ok()
    }

    /// Sends lines. If the process has gone, the next wait says so.
    pub fn send(&self, lines: &str) {
        self.input.send(format!("{lines}\n")).ok();
    }

    /// Shows `read` each line until it returns the answer. Messages call that answer `awaited`.
    pub fn wait_for<T>(
        &self,
        awaited: &str,
        timeouts: Timeouts,
        stop: &AtomicBool,
        mut read: impl FnMut(&str) -> Option<T>,
    ) -> Result<T, Fault> {
        let forfeit = |reason, what: &str| Err(Fault::Forfeit(reason, format!("{what} before `{awaited}`")));
        let began = Instant::now();
        let mut silent_since = timeouts.allotted;
        let mut bytes = 0;
        while let Some(left) = timeouts.total.min(silent_since + timeouts.silence).checked_sub(began.elapsed()) {
            if stop.load(Ordering::Relaxed) {
                return Err(ArenaError::Interrupted.into());
            }
            let line = match self.output.recv_timeout(left.min(STOP_POLL)) {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return forfeit(EndReason::Crash, "exited"),
            };
            silent_since = silent_since.max(began.elapsed());
            bytes += line.len();
            if bytes as f64 > OUTPUT_BYTES + OUTPUT_BYTES_PER_SECOND * began.elapsed().as_secs_f64() {
                return forfeit(EndReason::Flood, "wrote megabytes");
            }
            if let Some(answer) = read(&String::from_utf8_lossy(&line)) {
                return Ok(answer);
            }
        }
        if timeouts.total <= silent_since + timeouts.silence {
            forfeit(EndReason::Hang, &format!("let {:.1} s pass", timeouts.total.as_secs_f64()))
        } else {
            forfeit(EndReason::Hang, &format!("was silent for {:.1} s", timeouts.silence.as_secs_f64()))
        }
    }

    /// The last line that a process which has exited wrote to its standard error.
    pub fn last_error(&self) -> Option<String> {
        let line = self.last_error.recv_timeout(TIME_TO_QUIT).ok()?;
        let text = String::from_utf8_lossy(line.trim_ascii()).replace(char::is_control, " ");
        Some(text.chars().take(SHOWN_ERROR_CHARS).collect())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.send("quit");
        let deadline = Instant::now() + TIME_TO_QUIT;
        // Its output closes when it has quit.
        while Instant::now() < deadline && self.output.recv_deadline(deadline).is_ok() {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_ends_with_either_character_or_with_the_stream() {
        let read: Vec<_> = lines(&b"uciok\rreadyok\r\nbestmove"[..]).collect();
        assert_eq!(read, [&b"uciok\r"[..], b"readyok\r", b"\n", b"bestmove"]);
    }
}
