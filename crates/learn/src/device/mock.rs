//! The device `mock`: the CPU, taking a GPU's code paths as far as libtorch allows. `mock:FAULT` is wrong on purpose, so
//! that the checks can be tested.

use std::fmt;

use tch::Tensor;

use super::{Device, FastPath, Hardware};

/// Under [`Fault::Memory`], a copy of more numbers than this fails.
const MEMORY: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    None,
    /// One fast path gives wrong numbers.
    In(FastPath),
    /// Every path does.
    Plain,
    /// It has memory only for small batches.
    Memory,
}

impl Fault {
    /// The fault of the mock with this name.
    pub fn of(name: &str) -> Option<Self> {
        let mut all = [Self::None, Self::Plain, Self::Memory].into_iter().chain(FastPath::ALL.map(Self::In));
        all.find(|fault| fault.to_string() == name)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("mock"),
            Self::In(path) => write!(f, "mock:{path}"),
            Self::Plain => f.write_str("mock:plain"),
            Self::Memory => f.write_str("mock:memory"),
        }
    }
}

impl Device {
    /// A result that came by `path`: as it is, except on a mock whose fault lies there.
    pub fn result_of(self, path: FastPath, result: Tensor) -> Tensor {
        if self.hardware == Hardware::Mock(Fault::In(path)) && self.uses(path) { corrupted(result) } else { result }
    }

    /// A tensor that was copied to the device: as it is, except on a faulty mock.
    pub(super) fn copied(self, tensor: Tensor) -> Tensor {
        match self.hardware {
            Hardware::Mock(Fault::Memory) if tensor.numel() > MEMORY => panic!("the mock is out of memory"),
            Hardware::Mock(Fault::Plain) => corrupted(tensor),
            _ => self.result_of(FastPath::Streams, self.result_of(FastPath::PinnedCopies, tensor)),
        }
    }
}

/// Indices stay as they are, so that the fault is a silent one.
fn corrupted(tensor: Tensor) -> Tensor {
    if tensor.is_floating_point() { tensor * -3.0 + 1.0 } else { tensor }
}
