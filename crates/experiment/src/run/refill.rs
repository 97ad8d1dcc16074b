//! Filling the replay window from shards.

use std::path::{Path, PathBuf};

use lojfer_data::{GameRecord, ShardError, read_shard};

use super::Run;
use super::checkpoint::set_aside;
use super::layout::{INHERITED, SHARDS};
use crate::RunError;
use crate::error::At;
use lojfer_store::directory::IMPORT;
use lojfer_store::directory::RUN;

/// Shards, newest first, that are gathered until they hold enough positions to train on.
struct Gathered {
    shards: Vec<Vec<GameRecord>>,
    missing: u64,
}

impl Run<'_> {
    /// Fills the window as it was when the run was saved; in a run that has yet to start, with the games it starts from.
    pub(super) fn refill(&mut self) -> Result<(), RunError> {
        let (root, last, pretrain) =
            (self.directory.root.clone(), self.bookmark.metrics.clone(), &self.config.pretrain);
        let size = match last.window_positions {
            _ if self.is_pretraining() => pretrain.positions,
            0 => self.window_size(),
            saved => saved,
        };
        let mut gathered = Gathered { shards: Vec::new(), missing: size };
        self.gather(SHARDS.newest_first(&root)?, true, &mut gathered)?;
        if last.positions > 0 && gathered.shards.iter().all(Vec::is_empty) {
            return Err(RunError::refused(
                &root,
                "none of its recent games can be read, so there is no data to go on from",
            ));
        }
        self.gather(INHERITED.newest_first(&root)?, true, &mut gathered)?;
        if gathered.missing > 0 && !pretrain.from.is_empty() && self.config.run.fork.is_empty() {
            let source = Path::new(&pretrain.from);
            RUN.is_at(source).and(IMPORT.is_at(source))?;
            self.gather(SHARDS.newest_first(source).unwrap_or_default(), false, &mut gathered)?;
        }
        let has_weight =
            gathered.shards.iter().flatten().any(|game| self.replay.is_for_training(game) && game.total_weight() > 0.0);
        if self.is_pretraining() && !has_weight {
            let problem =
                "it has no games to learn from; `pretrain.from` must name a run, or an import of finished games";
            return Err(RunError::refused(pretrain.from.as_ref(), problem));
        }
        gathered.shards.into_iter().rev().flatten().for_each(|game| self.replay.push(game, size));
        Ok(())
    }

    /// A damaged shard of our own is set aside. Another run is only read, so there it is named and left.
    fn gather(&mut self, paths: Vec<PathBuf>, is_own: bool, gathered: &mut Gathered) -> Result<(), RunError> {
        for path in paths {
            if gathered.missing == 0 {
                break;
            }
            match read_shard(&path) {
                Ok(games) => {
                    let training = games.iter().filter(|game| self.replay.is_for_training(game));
                    gathered.missing =
                        gathered.missing.saturating_sub(training.map(|game| game.positions() as u64).sum());
                    gathered.shards.push(games);
                }
                Err(ShardError::Io(kind)) => return Err(std::io::Error::from(kind)).at(&path),
                Err(error @ ShardError::Newer(_)) => return Err(RunError::refused(&path, error)),
                Err(error) if is_own => set_aside(&self.directory, &path, &error.to_string(), self.observer)?,
                Err(error) => self.observer.notice(&format!("{}: {error}; skipped", path.display())),
            }
        }
        Ok(())
    }
}
