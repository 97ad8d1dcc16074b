//! Filling the replay window from shards.

use std::path::{Path, PathBuf};

use lojfer_data::{GameRecord, ShardError, read_shard};
use lojfer_rules::Rules;
use lojfer_store::directory::{IMPORT, RUN};
use lojfer_store::layout::{INHERITED, SHARDS};
use lojfer_store::{At, Directory};

use crate::labels::Labeller;
use crate::pipeline::is_pretraining;
use crate::replay::{Replay, window_size};
use crate::storage::{RunState, set_aside};
use crate::{Observer, Plan, RunError};

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    ThisRun,
    Other,
}

/// Reads shards, newest first, until they hold enough positions to train on.
struct ShardReader<'a> {
    directory: &'a Directory,
    observer: &'a mut dyn Observer,
    replay: &'a Replay,
    rules: Rules,
    shards: Vec<Vec<GameRecord>>,
    /// The training positions that are still wanted.
    missing: u64,
}

impl ShardReader<'_> {
    /// A damaged shard of our own is set aside. Another run is only read, so there it is named and left.
    fn read(&mut self, paths: Vec<PathBuf>, owner: Owner) -> Result<(), RunError> {
        for path in paths {
            if self.missing == 0 {
                break;
            }
            match read_shard(&path) {
                Ok(games) => {
                    GameRecord::check_rules(&games, self.rules).map_err(|problem| RunError::refused(&path, problem))?;
                    let training = games.iter().filter(|game| self.replay.is_for_training(game));
                    self.missing = self.missing.saturating_sub(training.map(|game| game.positions() as u64).sum());
                    self.shards.push(games);
                }
                Err(ShardError::Io(kind)) => return Err(std::io::Error::from(kind)).at(&path)?,
                Err(error @ (ShardError::Newer(_) | ShardError::UnknownRules(_))) => {
                    return Err(RunError::refused(&path, error));
                }
                Err(error) if owner == Owner::ThisRun => {
                    set_aside(self.directory, &path, &error.to_string(), self.observer)?
                }
                Err(error) => self.observer.notice(&format!("{}: {error}; skipped", path.display())),
            }
        }
        Ok(())
    }
}

/// The window as it was when the run was saved; in a run that has yet to start, with the games that it starts from.
pub(super) fn refill(
    plan: &Plan,
    labeller: &Labeller,
    directory: &Directory,
    state: &RunState,
    observer: &mut dyn Observer,
) -> Result<Replay, RunError> {
    let root = &directory.root;
    let pretrain = &plan.pretrain;
    let is_pretraining = is_pretraining(plan.pretraining(), &state.metrics);
    let size = match state.metrics.window_positions {
        _ if is_pretraining => pretrain.positions,
        0 => window_size(&plan.replay, state.inherited_positions + state.metrics.positions),
        saved => saved,
    };
    let mut replay = Replay::new(&plan.replay);
    let mut reader =
        ShardReader { directory, observer, replay: &replay, rules: plan.run.rules, shards: Vec::new(), missing: size };
    reader.read(SHARDS.newest_first(root)?, Owner::ThisRun)?;
    if state.metrics.positions > 0 && reader.shards.iter().all(Vec::is_empty) {
        let problem = format!(
            "none of the run's recent games can be read, so there is no data to go on from; restore them, or start \
             from its weights with `lojfer train --fork {} --out NEW`",
            root.display()
        );
        return Err(RunError::refused(&root.join(SHARDS.folder), problem));
    }
    reader.read(INHERITED.newest_first(root)?, Owner::ThisRun)?;
    if reader.missing > 0 && plan.pretraining().is_some() {
        let source = Path::new(&pretrain.from);
        // Either refuses a directory that this version cannot read.
        RUN.is_at(source)?;
        IMPORT.is_at(source)?;
        reader.read(SHARDS.newest_first(source).unwrap_or_default(), Owner::Other)?;
    }
    let shards = reader.shards;
    let has_weight = shards.iter().flatten().any(|game| replay.is_for_training(game) && game.total_weight() > 0.0);
    if is_pretraining && !has_weight {
        let problem = "it has no games to learn from; `pretrain.from` must name a run, or an import of finished games";
        return Err(RunError::refused(pretrain.from.as_ref(), problem));
    }
    for shard in shards.into_iter().rev() {
        let mut games = shard.into_iter().map(|game| labeller.label(game)).collect::<Result<Vec<_>, _>>()?;
        labeller.relabel(&mut games)?;
        for game in games {
            replay.push(game, size);
        }
    }
    Ok(replay)
}
