//! The work that needs libtorch, and how a program that lacks it hands that work over.

mod arguments;

#[cfg(unix)]
use std::os::unix::process::CommandExt;
use std::process;
use std::time::Duration;

use anyhow::{Result, anyhow};
pub use arguments::{Command, DoctorArguments, SweepArguments, TrainArguments};
use lojfer_eval::{FileError, NetworkFile};
use lojfer_sparse::SparseNetwork;

use crate::Context;
use crate::bench::Report;

/// What a program that links libtorch adds to the commands.
pub struct Libtorch {
    /// Runs a command that does nothing without libtorch.
    pub run: Box<RunCommand>,
    /// A network as an ONNX model.
    pub to_onnx: fn(&NetworkFile) -> Result<Vec<u8>, FileError>,
    /// `lojfer bench --deep`.
    pub bench_deep: fn(device: &str, time: Duration, &mut Report) -> Result<()>,
    /// Measures a run's stages. `scaling` is a core's speed while all are busy, as a share of its speed alone.
    pub bench_training: fn(&SparseNetwork, time: Duration, scaling: f64, &mut Report) -> Result<()>,
}

type RunCommand = dyn Fn(&Command, &Context) -> Result<()>;

/// The same command line in the build of this program that links libtorch, if that lies beside it: `lojfer-torch` for
/// `lojfer`.
#[cfg(unix)]
pub(crate) fn sibling() -> Option<process::Command> {
    let mut path = std::env::current_exe().ok()?.into_os_string();
    path.push("-torch");
    if !std::path::Path::new(&path).is_file() {
        return None;
    }
    let mut command = process::Command::new(path);
    let mut arguments = std::env::args_os();
    // The commands that a run suggests begin with the name that the user typed.
    command.arg0(arguments.next()?).args(arguments);
    // The wheel's launcher names CUDA's library here, so that only the program that uses it has to load it.
    if let Some(libraries) = std::env::var_os("LOJFER_TORCH_PRELOAD") {
        command.env("LD_PRELOAD", libraries);
    }
    Some(command)
}

/// Replaces this process with its [`sibling`]. It returns only if it fails.
#[cfg(unix)]
pub(crate) fn hand_over(needed_for: &str) -> anyhow::Error {
    let Some(mut sibling) = sibling() else {
        return anyhow!("this build has no libtorch for {needed_for}; in a checkout, `./run setup` adds it");
    };
    let error = sibling.exec();
    crate::output::failed(format!("cannot start {}: {error}", sibling.get_program().display()))
}

#[cfg(windows)]
pub(crate) fn sibling() -> Option<process::Command> {
    None
}

#[cfg(windows)]
pub(crate) fn hand_over(needed_for: &str) -> anyhow::Error {
    anyhow!("the Windows build has no libtorch for {needed_for}; run Lojfer under WSL for that")
}
