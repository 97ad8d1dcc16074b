use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use lojfer_arena::PlayerSpec;
use lojfer_eval::NetworkFile;

use crate::output::{say, write_file};

#[derive(clap::Args)]
#[command(after_help = "\
ONNX is for deep networks. Its input `planes` is N x C x 8 x 8, and its outputs are logits: `value`, N x 3, and
`policy`, N x 4672.")]
pub struct Arguments {
    /// A network file, or a run (runs/a, or runs/a@12 for a generation)
    network: String,
    /// Write a network file in 16-bit floats, half as large, and not ONNX
    #[arg(long)]
    half: bool,
    /// The file to write [default: the network's, ending in .onnx or .half.safetensors]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let path = PlayerSpec::read(&arguments.network)?
        .network
        .with_context(|| format!("`{}` has no network file", arguments.network))?;
    let convert = || {
        let file = NetworkFile::read(&path)?;
        anyhow::Ok(if arguments.half { file.to_half_bytes()? } else { lojfer_learn::to_onnx(&file)? })
    };
    let (ending, kind) = if arguments.half { ("half.safetensors", "safetensors") } else { ("onnx", "onnx") };
    let out = arguments.out.clone().unwrap_or_else(|| path.with_extension(ending));
    ensure!(out.canonicalize().ok() != Some(path.canonicalize()?), "--out: that would overwrite the network itself");
    write_file(&out, kind, &convert().with_context(|| path.display().to_string())?)?;
    say(out.display());
    Ok(())
}
