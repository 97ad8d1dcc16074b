//! Starting a run from another one's checkpoint.

use std::fs;
use std::path::{Path, PathBuf};

use lojfer_eval::NetworkFile;
use lojfer_learn::{NetworkSettings, Trainer};

use super::checkpoint::Bookmark;
use super::layout::{self, INHERITED, NETWORKS, SHARDS};
use super::provenance::{Ancestor, Provenance};
use super::replay::window_size;
use crate::error::At;
use crate::{Config, RunError};
use lojfer_store::directory::RUN;
use lojfer_store::publish;

/// Parts `RUN@GENERATION`. A name without a generation is all run.
pub fn split_checkpoint(name: &str) -> (&Path, Option<u64>) {
    let parts = name.rsplit_once('@').filter(|_| !Path::new(name).exists());
    let numbered = parts.and_then(|(run, generation)| Some((Path::new(run), Some(generation.parse().ok()?))));
    numbered.unwrap_or((Path::new(name), None))
}

pub(super) struct Parent {
    /// Its ancestors, and then itself.
    pub lineage: Vec<Ancestor>,
    /// The shards that the fork's first window reaches, newest first.
    shards: Vec<PathBuf>,
}

impl Parent {
    /// Gives `trainer` the weights of the checkpoint that `run.fork` names.
    pub fn read(config: &Config, trainer: &mut Trainer) -> Result<Self, RunError> {
        let (root, wanted) = split_checkpoint(&config.run.fork);
        if !RUN.is_at(root)? {
            return Err(RunError::refused(root, "it is not a run directory, so it cannot be forked"));
        }
        let kept = NETWORKS.generations(root)?;
        let Some(generation) = wanted.or(kept.last().copied()).filter(|generation| kept.contains(generation)) else {
            let nearest = kept.iter().min_by_key(|kept| kept.abs_diff(wanted.unwrap_or(0)));
            let mend = nearest.map(|nearest| format!("; the nearest is {nearest}")).unwrap_or_default();
            return Err(RunError::refused(config.run.fork.as_ref(), format!("the run has no such checkpoint{mend}")));
        };
        let path = NETWORKS.path(root, generation);
        let file = NetworkFile::read(&path).map_err(|error| RunError::refused(&path, error))?;
        if NetworkSettings::of(&file).ok() != Some(config.network) {
            let problem =
                format!("its [network] is {}, which a fork must keep; `pretrain.from` starts another", file.network);
            return Err(RunError::refused(&path, problem));
        }
        trainer.import(&file).map_err(|error| RunError::refused(&path, error))?;

        let mut rows = layout::metrics(root)?;
        rows.retain(|row| row.generation <= generation);
        let (last, mut lineage) = (
            rows.last().cloned().unwrap_or_default(),
            Provenance::read(root)?.map(|own| own.lineage).unwrap_or_default(),
        );
        let run = std::path::absolute(root).at(root)?.to_string_lossy().into_owned();
        lineage.push(Ancestor { run, generation, games: last.games, positions: last.positions, seconds: last.seconds });

        let reach = window_size(&config.replay, lineage.iter().map(|ancestor| ancestor.positions).sum());
        let outside = rows.iter().rfind(|row| last.positions - row.positions >= reach).map(|row| row.generation);
        let own = (outside.unwrap_or(0) + 1..=generation).rev().map(|generation| SHARDS.path(root, generation));
        let inherited = if last.positions < reach { INHERITED.newest_first(root)? } else { Vec::new() };
        Ok(Self { lineage, shards: own.filter(|path| path.exists()).chain(inherited).collect() })
    }

    /// Links or copies the parent's games into the fork, which then stands alone, and returns where the fork starts.
    pub fn bequeath(&self, root: &Path) -> Result<Bookmark, RunError> {
        INHERITED.newest_first(root)?.iter().try_for_each(|stale| fs::remove_file(stale).at(stale))?;
        for (shard, number) in self.shards.iter().rev().zip(1..) {
            let target = INHERITED.path(root, number);
            if target.parent().map(fs::create_dir_all).transpose().and_then(|_| fs::hard_link(shard, &target)).is_err()
            {
                publish(&target, &fs::read(shard).at(shard)?)?;
            }
        }
        Ok(Bookmark {
            next_game: self.lineage.iter().map(|ancestor| ancestor.games).sum(),
            inherited_positions: self.lineage.iter().map(|ancestor| ancestor.positions).sum(),
            ..Bookmark::default()
        })
    }
}
