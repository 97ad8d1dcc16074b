//! Messages to and from the Python host: a line of JSON, followed by the bytes of the arrays that it lists.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytemuck::Pod;
use lojfer_eval::planes::Packed;
use lojfer_eval::{Array, Tensors};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::RunError;

#[derive(Serialize, Deserialize)]
struct Heading {
    request: String,
    fields: Value,
    /// Each array's name and its length in bytes.
    arrays: Vec<(String, usize)>,
}

/// Both sides know each array's element type by its name.
pub(crate) struct Message {
    request: String,
    pub fields: Value,
    arrays: Vec<(String, Vec<u8>)>,
}

impl Message {
    pub fn new(request: &str, fields: Value) -> Self {
        Self { request: request.to_owned(), fields, arrays: Vec::new() }
    }

    pub fn with<T: Pod>(mut self, name: &str, items: &[T]) -> Self {
        self.arrays.push((name.to_owned(), bytemuck::cast_slice(items).to_vec()));
        self
    }

    pub fn of_tensors(request: &str, tensors: &Tensors) -> Self {
        let shapes: serde_json::Map<_, _> =
            tensors.iter().map(|(name, array)| (name.clone(), json!(array.shape))).collect();
        let message = Self::new(request, json!({ "shapes": shapes }));
        tensors.iter().fold(message, |message, (name, array)| message.with(name, &array.values))
    }

    pub fn of_positions(request: &str, inputs: &Packed) -> Self {
        Self::new(request, json!({ "rows": inputs.move_counts.len() }))
            .with("bits", &inputs.bits)
            .with("constants", &inputs.constants)
            .with("moves", &inputs.moves)
            .with("move_counts", &inputs.move_counts)
    }

    /// An array that is not there is empty.
    pub fn floats(&self, name: &str) -> Vec<f32> {
        let found = self.arrays.iter().find(|(array_name, _)| array_name == name);
        found.map(|(_, bytes)| bytemuck::pod_collect_to_vec(bytes)).unwrap_or_default()
    }

    pub fn tensors(&self) -> Tensors {
        let array = |(name, bytes): &(String, Vec<u8>)| {
            let shape = Vec::deserialize(&self.fields["shapes"][name]).unwrap_or_default();
            (name.clone(), Array { shape, values: bytemuck::pod_collect_to_vec(bytes) })
        };
        self.arrays.iter().map(array).collect()
    }
}

#[derive(Debug)]
pub(crate) struct Connection {
    address: Address,
    stream: BufReader<UnixStream>,
    /// A request that has had no answer in time, and would have none again.
    stuck: Option<String>,
}

/// How to reach a host.
#[derive(Clone, Debug, Default)]
pub(crate) struct Address {
    pub socket: PathBuf,
    /// The longest wait for an answer.
    pub patience: Option<Duration>,
    /// It is kept at the microseconds that the host's replies tell of.
    pub cpu_time: Arc<AtomicU64>,
}

/// The keys whose code a request runs.
fn keys_behind(request: &str) -> &'static str {
    match request {
        "label" => "`replay.value_target`",
        "generation" => "`run.on_generation`",
        "starts" => "`run.starts`",
        "learn" => "the model or `training.loss`",
        _ => "the Python code",
    }
}

impl Connection {
    pub fn open(address: &Address) -> Result<Self, RunError> {
        let stream = UnixStream::connect(&address.socket).map_err(RunError::PythonLost)?;
        stream.set_read_timeout(address.patience).map_err(RunError::PythonLost)?;
        Ok(Self { address: address.clone(), stream: BufReader::new(stream), stuck: None })
    }

    pub fn call(&mut self, message: &Message) -> Result<Message, RunError> {
        let seconds = self.address.patience.unwrap_or_default().as_secs_f64();
        let too_slow = || {
            let code = keys_behind(&message.request);
            RunError::Python(format!(
                "{code} has not returned in {seconds} s; if it needs longer, raise `run.code_seconds`"
            ))
        };
        if self.stuck.as_ref() == Some(&message.request) {
            return Err(too_slow());
        }
        let reply = match self.send(message).and_then(|()| self.receive()) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                // Another of the host's threads can still save the run.
                *self = Self { stuck: Some(message.request.clone()), ..Self::open(&self.address)? };
                return Err(too_slow());
            }
            reply => reply.map_err(RunError::PythonLost)?,
        };
        self.address.cpu_time.fetch_max(reply.fields["cpu_time"].as_u64().unwrap_or(0), Ordering::Relaxed);
        match reply.fields["error"].as_str() {
            Some(error) => Err(RunError::Python(error.to_owned())),
            None => Ok(reply),
        }
    }

    fn send(&mut self, Message { request, fields, arrays }: &Message) -> io::Result<()> {
        let sizes = arrays.iter().map(|(name, bytes)| (name.clone(), bytes.len())).collect();
        let mut bytes =
            serde_json::to_vec(&Heading { request: request.clone(), fields: fields.clone(), arrays: sizes })?;
        bytes.push(b'\n');
        for (_, array) in arrays {
            bytes.extend(array);
        }
        self.stream.get_mut().write_all(&bytes)
    }

    fn receive(&mut self) -> io::Result<Message> {
        let mut line = String::new();
        if self.stream.read_line(&mut line)? == 0 {
            return Err(io::Error::other("it has ended"));
        }
        let heading: Heading = serde_json::from_str(&line)?;
        let mut message = Message::new(&heading.request, heading.fields);
        for (name, size) in heading.arrays {
            let mut bytes = vec![0; size];
            self.stream.read_exact(&mut bytes)?;
            message.arrays.push((name, bytes));
        }
        Ok(message)
    }
}
