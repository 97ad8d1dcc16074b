//! Counting a generation's games and steps.

use lojfer_data::{End, GameRecord};
use lojfer_rules::Color;

use crate::Metrics;

const OPENINGS_KEPT: usize = 6;
/// Durations are raised to this before they divide anything.
pub(super) const MIN_SECONDS: f64 = 1e-9;

/// `amount / limit`, where a limit of 0 is none.
pub(super) fn share(amount: f64, limit: f64) -> f64 {
    if limit > 0.0 { amount / limit } else { 0.0 }
}

/// The counts of the generation under way.
pub(super) struct Tally {
    /// Its row so far: the run's totals, and this generation's other counts. Evaluations count when they are
    /// made, whatever becomes of their games.
    pub row: Metrics,
    resignations_wrong: u64,
}

impl Tally {
    /// Begins the generation that follows `previous`.
    pub fn after(previous: &Metrics) -> Self {
        let row = Metrics {
            generation: previous.generation + 1,
            games: previous.games,
            positions: previous.positions,
            evaluations: previous.evaluations,
            steps: previous.steps,
            samples: previous.samples,
            ends: End::ALL.iter().filter(|&&end| end < End::Agreement).map(|end| (end.to_string(), 0)).collect(),
            ..Metrics::default()
        };
        Self { row, resignations_wrong: 0 }
    }

    pub fn add_game(&mut self, record: &GameRecord) {
        let row = &mut self.row;
        row.games += 1;
        row.positions += record.positions() as u64;
        *row.ends.entry(record.end.to_string()).or_default() += 1;
        let start = record.start();
        if record.opening_plies() == 0
            && start.fullmove_number() == 1
            && start.turn() == Color::White
            && start.occupied().len() == record.rules().start().occupied().len()
            && let &[first, reply, ..] = record.moves()
        {
            let reply = start.after(first).san(reply);
            let first = start.san(first);
            *row.openings.entry(format!("{first} {reply}")).or_default() += 1;
            *row.first_moves.entry(first).or_default() += 1;
        }
        match record.winner {
            Some(Color::White) => row.white_wins += 1,
            Some(Color::Black) => row.black_wins += 1,
            None => row.draws += 1,
        }
        if let Some(side) = record.would_have_resigned {
            row.resignations_tested += 1;
            self.resignations_wrong += u64::from(record.winner != Some(!side));
            row.resignation_false_positives = Some(self.resignations_wrong as f64 / row.resignations_tested as f64);
        }
    }

    /// The row after `previous`, if the generation ended when the run was `seconds` old.
    pub fn row_at(&self, previous: &Metrics, seconds: f64) -> Metrics {
        let duration = (seconds - previous.seconds).max(MIN_SECONDS);
        let mut row = self.row.clone();
        row.seconds = seconds;
        row.games_per_second = (row.games - previous.games) as f64 / duration;
        row.positions_per_second = (row.positions - previous.positions) as f64 / duration;
        row.evaluations_per_second = (row.evaluations - previous.evaluations) as f64 / duration;
        let mut openings = Vec::from_iter(row.openings);
        openings.sort_by_key(|&(_, games)| std::cmp::Reverse(games));
        row.openings = openings.into_iter().take(OPENINGS_KEPT).collect();
        row
    }
}
