//! A finished game, as it goes from its source to the intake.

use lojfer_data::{LabelledGame, ShardWriter, Ticket};
use lojfer_search::Counts;
use lojfer_selfplay::Played;

use crate::RunError;
use crate::labels::Labeller;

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

impl EncodedGame {
    pub fn new(Played { record, counts, reanalysed, .. }: Played, labeller: &Labeller) -> EncodingResult {
        let mut shard = ShardWriter::default();
        if reanalysed.is_none() {
            shard.push(&record);
        }
        Ok(Self { game: labeller.label(record)?, shard, counts, reanalysed })
    }
}
