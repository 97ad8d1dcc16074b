//! Players and the networks behind them.

use std::error::Error;
use std::sync::Arc;

use lojfer_arena::{ArenaError, Player};
use lojfer_eval::{Model, NetworkFile, Placement};

#[cfg(feature = "torch")]
pub fn load(file: &NetworkFile, placement: &Placement) -> Result<Arc<dyn Model>, Box<dyn Error>> {
    Ok(lojfer_learn::load_model(file, placement)?)
}

#[cfg(not(feature = "torch"))]
pub fn load(file: &NetworkFile, _: &Placement) -> Result<Arc<dyn Model>, Box<dyn Error>> {
    match lojfer_sparse::SparseNetwork::new(file) {
        Ok(network) => Ok(Arc::new(network)),
        Err(error) if file.architecture() == "sparse" => Err(error.into()),
        Err(error) => Err(format!("{error}; this build has no libtorch for deep networks").into()),
    }
}

pub fn player(text: &str) -> Result<Player, ArenaError> {
    Player::parse(text, &load)
}

/// What `--help` says under every command that takes players.
pub const PLAYER_HELP: &str = "\
A player is default (the built-in network), random, material, uniform, a network file, a run (runs/a, or runs/a@12
for a generation), uci:COMMAND, or a TOML file. Settings follow after commas: runs/a,search=gumbel,nodes=64 or
uci:stockfish,option.Hash=64,tc=10+0.1. A player's own nodes, movetime or tc replace the command's.";
