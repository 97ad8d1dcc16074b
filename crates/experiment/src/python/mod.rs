//! The Python side of a run: the user's module, loss, target and callback, which `lojfer._host` serves on a socket.
//!
//! `lojfer.train` is that host itself, and names its socket in `LOJFER_HOST`. Otherwise the run starts one.

mod batches;
mod describe;
mod host;
mod inference;
mod learner;
mod wire;

pub(crate) use describe::{CodeName, Source, describe, trace};
pub(crate) use host::{CODE_SECONDS, Host};
pub(crate) use inference::serve;
pub(crate) use learner::PythonLearner;
use wire::{Address, Connection, Message};
