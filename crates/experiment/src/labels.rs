//! What labels a run's games: TD(λ), a target that the program has registered, or a Python function.

use std::sync::Arc;

use lojfer_data::{GameRecord, LabelledGame, Mixed, ShardWriter, Target, Ticket};
use lojfer_search::Counts;
use lojfer_selfplay::Played;

use crate::python::Host;
use crate::{ConfigError, ReplaySettings, RunError, Targets};

/// Python's code and data leave the processor's cache between calls, which costs more than a game's labels do.
const PYTHON_LOT_GAMES: usize = 32;

/// A game that the thread which played it has labelled and encoded, so that the intake need not.
pub(crate) struct EncodedGame {
    pub game: LabelledGame,
    /// A shard of this game alone. Empty for a reanalysis, which is not stored.
    pub shard: ShardWriter,
    pub counts: Counts,
    /// For an old game that was searched again, its ticket.
    pub reanalysed: Option<Ticket>,
}

/// A user's target may fail.
pub(crate) type EncodingResult = Result<EncodedGame, RunError>;

#[derive(Clone)]
pub(crate) struct Labeller {
    target: Mixed,
    /// Set if a Python function has the last word on the labels.
    host: Option<Arc<Host>>,
}

impl Labeller {
    pub fn new(settings: &ReplaySettings, targets: &Targets, host: Option<&Arc<Host>>) -> Self {
        Self { target: targets.build(settings), host: host.filter(|_| settings.has_python_target()).cloned() }
    }

    /// One that knows only TD(λ), which stands in for any target in a trial.
    pub fn plain(settings: &ReplaySettings) -> Self {
        Self::new(settings, &Targets::default(), None)
    }

    pub fn encode(&self, Played { record, counts, reanalysed }: Played) -> EncodingResult {
        let mut shard = ShardWriter::default();
        if reanalysed.is_none() {
            shard.push(&record);
        }
        Ok(EncodedGame { game: self.label(record)?, shard, counts, reanalysed })
    }

    pub fn label(&self, record: GameRecord) -> Result<LabelledGame, RunError> {
        let values = self.target.values(&record);
        if values.len() != record.positions() {
            let problem = format!("gave {} labels for {} positions", values.len(), record.positions());
            return Err(ConfigError(format!("`replay.value_target` {problem}")).into());
        }
        Ok(LabelledGame::with_labels(record, values, Vec::new()))
    }

    /// How many games it pays to [`relabel`](Self::relabel) at once.
    pub fn lot_size(&self) -> usize {
        if self.host.is_some() { PYTHON_LOT_GAMES } else { 1 }
    }

    /// Lets any Python target have its word on games that [`label`](Self::label) has made.
    pub fn relabel<'a>(&self, games: impl IntoIterator<Item = &'a mut LabelledGame>) -> Result<(), RunError> {
        let Some(host) = &self.host else { return Ok(()) };
        let mut games: Vec<_> = games.into_iter().filter(|game| game.record().positions() > 0).collect();
        games.chunks_mut(PYTHON_LOT_GAMES).try_for_each(|lot| host.relabel(lot))
    }
}
