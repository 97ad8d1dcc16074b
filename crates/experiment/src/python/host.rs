//! Starting the Python host, and calling the user's target and callback in it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::Duration;

use lojfer_data::LabelledGame;
use lojfer_eval::Wdl;
use lojfer_rules::{Position, Rules};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::batches;
use super::wire::{Address, Connection, Message};
use crate::{Metrics, RunError};

/// The default of `run.code_seconds`.
pub(crate) const CODE_SECONDS: f64 = 900.0;
/// A socket takes no timeout of zero.
const MIN_SECONDS: f64 = 0.001;

/// What the host has made of the config's module.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Module {
    /// Its ONNX graph without weights, in base 64.
    pub graph: String,
    pub operator_set: i64,
    /// Where it plays, with `auto` decided.
    pub devices: Vec<String>,
    /// For one position.
    pub flops: f64,
}

fn python() -> String {
    std::env::var("LOJFER_PYTHON").unwrap_or_else(|_| "python3".to_owned())
}

/// The error for a Python that cannot run the package.
pub(super) fn python_failure(cause: &str) -> RunError {
    RunError::Python(format!(
        "this config runs Python code, but `{} -m lojfer._host` {cause}; set LOJFER_PYTHON to a Python that has the \
         package lojfer",
        python()
    ))
}

/// The command that runs one of the package's modules. No file in the working directory can stand in for it.
pub(super) fn python_module(module: &str) -> Result<Command, RunError> {
    let words = shlex::split(&python()).unwrap_or_default();
    let (program, arguments) = words.split_first().ok_or_else(|| python_failure("is no command"))?;
    let mut command = Command::new(program);
    command.args(arguments).args(["-P", "-m", module]);
    Ok(command)
}

/// An input that ends without a line means that the run has died. The host gets a second to tidy up by itself.
const WATCHDOG_SCRIPT: &str = "read -r line || { sleep 1; kill -s KILL 0; }";

/// A shell that leads a process group of its own, and kills all of it unless this is dropped first. So the host
/// ends if the run is killed, even if the user's code never returns or never lets go of the interpreter.
#[derive(Debug)]
struct Watchdog(Child);

impl Watchdog {
    fn start() -> std::io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHDOG_SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // The run's environment may preload libtorch.
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.process_group(0).spawn().map(Self)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(mut input) = self.0.stdin.take() {
            input.write_all(b"\n").ok();
        }
        self.0.wait().ok();
    }
}

/// A host that this run started. It ends when its input is closed.
#[derive(Debug)]
struct Process {
    child: Child,
    _watchdog: Watchdog,
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.stdin = None;
        self.child.wait().ok();
    }
}

impl Process {
    /// The host, and the socket that it has named.
    fn start() -> Result<(Self, PathBuf), RunError> {
        let mut command = python_module("lojfer._host")?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        // In the watchdog's group it is also out of reach of Ctrl-C, after which the run needs it to save.
        let watchdog = Watchdog::start().map_err(|error| RunError::Threads(error.to_string()))?;
        command.process_group(watchdog.0.id() as i32);
        let child = command.spawn().map_err(|error| python_failure(&format!("cannot start: {error}")))?;
        let mut process = Self { child, _watchdog: watchdog };
        let output = BufReader::new(process.child.stdout.take().expect("it is piped"));
        let socket = output.lines().map_while(Result::ok).find_map(|line| line.strip_prefix("socket ").map(Into::into));
        Ok((process, socket.ok_or_else(|| python_failure("has failed"))?))
    }
}

#[derive(Debug)]
pub(crate) struct Host {
    address: Address,
    pub module: Module,
    /// The connection for labels, which are asked for often.
    labelling: Mutex<Connection>,
    _process: Option<Process>,
}

impl Host {
    /// Has the host load all that a config with these sections names. Later calls may take `code_seconds`.
    pub fn start(config: &Map<String, Value>, code_seconds: f64) -> Result<Self, RunError> {
        let (process, socket) = match std::env::var_os("LOJFER_HOST") {
            Some(socket) => (None, socket.into()),
            None => Process::start().map(|(process, socket)| (Some(process), socket))?,
        };
        let patience = |seconds: f64| (code_seconds > 0.0).then(|| Duration::from_secs_f64(seconds.max(MIN_SECONDS)));
        // Imports and the export of a graph are slow, however quick the code is.
        let mut address = Address { socket, patience: patience(code_seconds.max(CODE_SECONDS)), ..Address::default() };
        let reply = Connection::open(&address)?.call(&Message::new("start", json!({ "config": config })))?;
        let module = Module::deserialize(&reply.fields).map_err(|error| RunError::PythonLost(error.into()))?;
        address.patience = patience(code_seconds);
        let labelling = Mutex::new(Connection::open(&address)?);
        Ok(Self { address, module, labelling, _process: process })
    }

    /// The host serves each connection on a thread of its own.
    pub fn connect(&self) -> Result<Connection, RunError> {
        Connection::open(&self.address)
    }

    pub fn cpu_seconds(&self) -> f64 {
        self.address.cpu_time.load(Ordering::Relaxed) as f64 / 1e6
    }

    /// Gives games the labels that the user's target makes of them and their usual labels.
    pub fn relabel(&self, games: &mut [&mut LabelledGame]) -> Result<(), RunError> {
        let reply = self.labelling.lock().call(&batches::games_to_label(games))?;
        let values = reply.floats("value");
        let values: Vec<_> = values.as_chunks().0.iter().map(|&[win, draw, loss]| Wdl { win, draw, loss }).collect();
        let extras = reply.floats("extras");
        let width = extras.len() / values.len();
        let mut first = 0;
        for game in games {
            let end = first + game.record().positions();
            game.relabel(&values[first..end], &extras[first * width..end * width]);
            first = end;
        }
        Ok(())
    }

    /// Where the user's code has games begin, after the generation with these metrics and this shard, if any.
    pub fn starts(&self, rules: Rules, metrics: Option<&Metrics>, shard: &Path) -> Result<Vec<Position>, RunError> {
        let shard = shard.exists().then(|| std::path::absolute(shard).unwrap_or(shard.to_owned()));
        let message = Message::new("starts", json!({ "metrics": metrics }))
            .with("shard", shard.unwrap_or_default().as_os_str().as_encoded_bytes());
        let reply = self.connect()?.call(&message)?;
        let fens =
            Vec::<String>::deserialize(&reply.fields["fens"]).map_err(|error| RunError::PythonLost(error.into()))?;
        let read = |fen: &String| {
            Position::playable(fen, rules)
                .map_err(|problem| RunError::Python(format!("`run.starts` gave `{fen}`: {problem}")))
        };
        fens.iter().map(read).collect()
    }

    /// Tells the user's callback of a saved generation, and returns whether the run is to stop.
    pub fn report(&self, metrics: &Metrics) -> Result<bool, RunError> {
        let reply = self.connect()?.call(&Message::new("generation", json!({ "metrics": metrics })))?;
        Ok(reply.fields["stop"] == Value::Bool(true))
    }
}
