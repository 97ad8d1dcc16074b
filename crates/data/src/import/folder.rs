//! An import's directory, and the state in it from which an interrupted import resumes.

use std::fs;
use std::path::Path;

use lojfer_rules::PgnPlace;
use lojfer_store::directory::IMPORT;
use lojfer_store::layout::{SHARDS, STAGED};
use lojfer_store::{At, Directory, StoreError, publish, publish_json, read_versioned, rename};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Filter, Totals};
use crate::ShardWriter;

const STATE: &str = "import.json";
const VERSION: u32 = 1;

/// How far the files have been read. Only a checksum identifies them, so they may be moved, packed or piped.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// How many have been read to their end.
    pub whole_files: usize,
    /// The checksum of those files.
    pub checksum: u32,
    /// The place in the file after them.
    pub place: PgnPlace,
    pub totals: Totals,
}

impl Progress {
    pub fn finish_file(&mut self, end: PgnPlace) {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.checksum);
        hasher.update(&end.checksum.to_le_bytes());
        self.checksum = hasher.finalize();
        self.whole_files += 1;
        self.place = PgnPlace::default();
    }
}

#[derive(Serialize, Deserialize)]
struct State {
    version: u32,
    /// The number of files and the filter.
    request: Value,
    shards: u64,
    progress: Progress,
}

pub(super) fn holds_another_import(out: &Path) -> StoreError {
    StoreError::refused(out, "it already holds files, from other games or options; choose another `--out`")
}

pub(super) struct Folder {
    directory: Directory,
    state: State,
}

impl Folder {
    /// Locks `out`, and returns how far an interrupted import into it has come.
    pub fn open(out: &Path, files: usize, filter: &Filter) -> Result<(Self, Progress), StoreError> {
        let mut winners: Vec<_> = filter.winners.iter().map(|winner| winner.map(|side| side.to_string())).collect();
        winners.sort();
        winners.dedup();
        let mut request = json!({
            "files": files,
            "min_rating": filter.min_rating,
            "max_rating": filter.max_rating,
            "winners": winners,
        });
        // An import that was begun without these has no such keys.
        if let Some(scale) = filter.scale {
            request["scale"] = json!(scale);
        }
        if let Some(player) = &filter.player {
            request["player"] = json!(player);
        }
        if !filter.rules.is_chess() {
            request["rules"] = json!(filter.rules);
        }
        if let Some(unit) = filter.unit {
            request["unit"] = json!(unit);
        }
        if fs::read_dir(out).is_ok_and(|mut files| files.next().is_some()) && !IMPORT.is_at(out)? {
            return Err(StoreError::refused(out, "it already holds files; choose another `--out`"));
        }
        let directory = Directory::open(out, IMPORT)?;
        let state_path = out.join(STATE);
        let state = if state_path.exists() {
            read_versioned(&state_path, VERSION)?
        } else {
            State { version: VERSION, request: request.clone(), shards: 0, progress: Progress::default() }
        };
        let folder = Self { directory, state };
        folder.publish_staged()?;
        let found = SHARDS.generations(out)?;
        if folder.state.request != request || found.last().is_some_and(|&last| last > folder.state.shards) {
            return Err(holds_another_import(out));
        }
        if found.len() as u64 != folder.state.shards {
            let problem = "some of its shards are missing; restore them, or choose another `--out`";
            return Err(StoreError::refused(out, problem));
        }
        let progress = folder.state.progress;
        Ok((folder, progress))
    }

    /// Stores a shard, if there is one, and the progress that includes it. The shard counts once the state is written,
    /// so a kill at any moment neither loses a game nor stores one twice.
    pub fn save(&mut self, shard: Option<ShardWriter>, progress: Progress) -> Result<(), StoreError> {
        let root = &self.directory.root;
        if let Some(shard) = shard {
            publish(&SHARDS.path(&root.join(STAGED), self.state.shards + 1), &shard.finish())?;
            self.state.shards += 1;
        }
        if self.state.shards > 0 {
            self.state.progress = progress;
            publish_json(&root.join(STATE), &self.state)?;
        }
        self.publish_staged()
    }

    /// Moves the shard that the state counts into place, and drops one that it does not.
    fn publish_staged(&self) -> Result<(), StoreError> {
        let root = &self.directory.root;
        let staged = root.join(STAGED);
        if !staged.exists() {
            return Ok(());
        }
        let from = SHARDS.path(&staged, self.state.shards);
        let to = SHARDS.path(root, self.state.shards);
        if from.exists() {
            rename(&from, &to).at(&to)?;
        }
        lojfer_store::remove_folder(&staged).at(&staged)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.directory.discard_if_empty();
    }
}
