//! The intake puts games into the window and the shard, and keeps the credit that holds the sample reuse.
//!
//! Each new training position adds `replay.reuse` samples to the credit, and each batch spends its size.

use lojfer_data::{Cursor, GameRecord, ShardWriter, Ticket, Window};
use lojfer_learn::TrainingSettings;

use super::loaders::BatchRequest;
use super::tally::{Tally, share};
use crate::labels::EncodedGame;
use crate::replay::{Replay, window_size};
use crate::storage::RunState;
use crate::{Metrics, Plan, Progress, RunSettings};

/// A generation on its way to disk. Each stage fills in its part of the row.
pub(super) struct Generation {
    pub progress: Progress,
    pub shard: ShardWriter,
    pub sample_games: Vec<GameRecord>,
    pub validation: Window,
    pub next_game: u64,
    pub credit: f64,
    pub training_positions: u64,
}

pub(crate) struct Intake<'a> {
    run: &'a RunSettings,
    training: &'a TrainingSettings,
    replay: Replay,
    /// The row of the last closed generation.
    pub last_row: Metrics,
    /// Above the number of every game so far.
    pub next_game: u64,
    inherited_positions: u64,
    /// Samples that are due to be trained on.
    credit: f64,
    /// The positions of its own games that have gone into the training window.
    training_positions: u64,
    /// Old games that are due to be searched again.
    reanalyses_due: f64,
    pub(super) tally: Tally,
    shard: ShardWriter,
    sample_games: Vec<GameRecord>,
}

impl<'a> Intake<'a> {
    pub fn new(Plan { run, training, .. }: &'a Plan, state: &RunState, replay: Replay) -> Self {
        Self {
            run,
            training,
            replay,
            last_row: state.metrics.clone(),
            next_game: state.next_game,
            inherited_positions: state.inherited_positions,
            credit: state.samples_owed,
            training_positions: state.training_positions,
            reanalyses_due: 0.0,
            tally: Tally::after(&state.metrics),
            shard: ShardWriter::default(),
            sample_games: Vec::new(),
        }
    }

    /// The run's games, positions and evaluations so far, and the steps and samples that have been ordered.
    pub fn totals(&self) -> &Metrics {
        &self.tally.row
    }

    /// The share of the generation's games that it has. At 1 it must be closed before another game is taken.
    pub fn fullness(&self) -> f64 {
        let games = self.totals().games - self.last_row.games;
        if self.shard.is_full() { 1.0 } else { share(games as f64, self.run.generation_games as f64) }
    }

    pub fn take(&mut self, EncodedGame { game, shard, counts, reanalysed }: EncodedGame) {
        let record = game.record();
        let samples = f64::from(record.total_weight()) * self.replay.settings.reuse;
        self.tally.row.reused_visits += counts.reused;
        self.tally.row.terminal_visits += counts.terminal;
        if let Some(ticket) = reanalysed {
            let positions = record.positions() as u64;
            if self.replay.training.refresh_labelled(ticket, game) {
                self.tally.row.reanalysed_positions += positions;
                self.credit += samples;
            }
            return;
        }
        self.tally.add_game(record);
        self.shard.append(shard);
        if self.sample_games.len() < self.run.sample_games {
            self.sample_games.push(record.clone());
        }
        if self.replay.is_for_training(record) {
            self.training_positions += record.positions() as u64;
            self.credit += samples;
        }
        self.next_game = self.next_game.max(record.number + 1);
        self.reanalyses_due += self.replay.settings.reanalyse;
        self.replay.push(game, window_size(&self.replay.settings, self.inherited_positions + self.totals().positions));
    }

    /// An old game that is due to be searched again.
    pub fn next_reanalysis(&mut self) -> Option<(Ticket, GameRecord)> {
        if self.reanalyses_due < 1.0 {
            return None;
        }
        self.reanalyses_due -= 1.0;
        let seed = self.totals().games << 8 | self.reanalyses_due as u64;
        let (ticket, record) = self.replay.training.pick_old(seed)?;
        Some((ticket, record.clone()))
    }

    pub fn window_positions(&self) -> u64 {
        self.replay.training.positions()
    }

    fn batch_size(&self) -> usize {
        self.training.batch_size_after(self.totals().samples)
    }

    /// Whether the credit pays for a batch, and the window is large enough to sample one from.
    pub fn has_credit(&self) -> bool {
        self.credit >= self.batch_size() as f64 && self.window_positions() >= self.replay.settings.min_positions
    }

    /// The next step's samples, which the credit pays for.
    pub fn spend_credit(&mut self) -> BatchRequest {
        self.credit -= self.batch_size() as f64;
        self.next_batch()
    }

    /// The next step's samples, whatever the credit.
    pub fn next_batch(&mut self) -> BatchRequest {
        let size = self.batch_size();
        let seed = self.run.seed.rotate_left(32) ^ self.totals().steps;
        let window =
            self.replay.training.at(Cursor { draws: self.totals().samples, positions: self.training_positions });
        self.tally.row.steps += 1;
        self.tally.row.samples += size as u64;
        BatchRequest { window, size, seed }
    }

    /// The generation's row so far, when the run is `seconds` old.
    pub fn row(&self, seconds: f64) -> Metrics {
        let mut row = self.tally.row_at(&self.last_row, seconds);
        row.window_positions = self.window_positions();
        row
    }

    /// Ends the generation where `progress` has it, and begins the next.
    pub(super) fn close(&mut self, progress: Progress) -> Generation {
        self.last_row = progress.metrics.clone();
        self.tally = Tally::after(&self.last_row);
        Generation {
            progress,
            shard: std::mem::take(&mut self.shard),
            sample_games: std::mem::take(&mut self.sample_games),
            validation: self.replay.validation.clone(),
            next_game: self.next_game,
            credit: self.credit,
            training_positions: self.training_positions,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::testing::{game, plan};

    #[test]
    fn credit_holds_the_reuse_and_a_generation_keeps_each_game_once() {
        let plan = plan("reuse=2.5 training.batch_size=16 min_positions=50 validation_every=5 generation_games=20");
        let mut intake = Intake::new(&plan, &RunState::default(), Replay::new(&plan.replay));
        let mut first_step = None;
        for number in 0..20 {
            intake.take(game(&plan, number));
            while intake.has_credit() {
                first_step.get_or_insert(intake.spend_credit().window.positions());
            }
        }
        assert!(first_step == Some(50) && intake.fullness() == 1.0);

        // 16 of the games are for training, and each has 10 positions.
        let row = intake.row(1.0);
        let closed = intake.close(Progress { metrics: row.clone(), ..Progress::default() });
        assert_eq!((row.positions, row.samples, closed.credit, closed.next_game), (200, 400, 0.0, 20));
        let stored = lojfer_data::decode_shard(&closed.shard.finish()).unwrap();
        assert!(stored.iter().map(|game| game.number).eq(0..20) && intake.fullness() == 0.0);
    }
}
