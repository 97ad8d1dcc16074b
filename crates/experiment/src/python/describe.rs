//! Asking Python what the code behind a config's names is.

use std::collections::BTreeMap;
use std::process::Stdio;

use serde::Deserialize;
use serde_json::{Value, json};

use super::host::{python_failure, python_module};
use super::{Address, Connection, Message};
use crate::RunError;

/// A key that names Python code, with its value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CodeName {
    pub key: &'static str,
    pub name: String,
}

/// The code behind one name.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Source {
    /// A digest of each file or function, under what a message calls it.
    pub digests: BTreeMap<String, String>,
    /// The user's own files in base 64, by their paths below the import path.
    pub copies: BTreeMap<String, String>,
    /// When a file was last changed, in seconds since 1970.
    pub modified: f64,
}

/// The source of each name, none of which is imported. With no names, no Python is needed.
pub(crate) fn describe(names: &[CodeName]) -> Result<Vec<Source>, RunError> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let answer = match std::env::var_os("LOJFER_HOST") {
        Some(socket) => {
            let pairs: Vec<_> = names.iter().map(|code| [code.key, code.name.as_str()]).collect();
            let request = Message::new("describe", json!({ "names": pairs }));
            Connection::open(&Address { socket: socket.into(), ..Address::default() })?.call(&request)?.fields["code"]
                .take()
        }
        None => ask_new_process("lojfer._describe", names.iter().map(|code| code.name.as_str()))?,
    };
    serde_json::from_value(answer).map_err(|error| RunError::PythonLost(error.into()))
}

/// The expressions of a function of features, which this does import.
pub(crate) fn trace(name: &str) -> Result<String, RunError> {
    let answer = ask_new_process("lojfer._trace", [name])?;
    let failure = || RunError::Python(answer["error"].as_str().unwrap_or_default().to_owned());
    answer["text"].as_str().map(str::to_owned).ok_or_else(failure)
}

fn ask_new_process<'a>(module: &str, names: impl IntoIterator<Item = &'a str>) -> Result<Value, RunError> {
    let mut command = python_module(module)?;
    command.args(names).stdin(Stdio::null()).stderr(Stdio::inherit());
    let output = command.output().map_err(|error| python_failure(&format!("cannot start: {error}")))?;
    // A wrapper of Python may print lines of its own first.
    let text = String::from_utf8_lossy(&output.stdout);
    let answer = text.lines().last().and_then(|line| serde_json::from_str(line).ok());
    answer.filter(|_| output.status.success()).ok_or_else(|| python_failure("has failed"))
}
