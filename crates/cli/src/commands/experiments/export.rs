use std::path::PathBuf;

use anyhow::{Context, Result};
use lojfer_arena::PlayerSpec;
use lojfer_eval::NetworkFile;

use crate::output::{say, write_file};

#[derive(clap::Args)]
#[command(
    after_help = "The input `planes` is N x C x 8 x 8. The outputs are logits: `value`, N x 3, and `policy`, N x 4672."
)]
pub struct Arguments {
    /// A network file, or a run (runs/a, or runs/a@12 for a generation)
    network: String,
    /// The file to write [default: the network's, ending in .onnx]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let path = PlayerSpec::read(&arguments.network)?
        .network
        .with_context(|| format!("`{}` has no network", arguments.network))?;
    let convert = || anyhow::Ok(lojfer_learn::to_onnx(&NetworkFile::read(&path)?)?);
    let out = arguments.out.clone().unwrap_or_else(|| path.with_extension("onnx"));
    write_file(&out, "onnx", &convert().with_context(|| path.display().to_string())?)?;
    say(out.display());
    Ok(())
}
