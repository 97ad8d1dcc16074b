//! What a run reports.

use std::collections::BTreeMap;

use lojfer_data::End;
use lojfer_eval::Usage;
use lojfer_learn::Losses;
use lojfer_rules::Color;
use lojfer_search::Counts;
use lojfer_selfplay::Played;
use serde::{Deserialize, Serialize};

const OPENINGS_KEPT: usize = 6;

/// A row of `metrics.jsonl`. The first seven fields are running totals, and the rest describe one generation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metrics {
    /// The generation, from 1.
    pub generation: u64,
    /// Seconds of running.
    pub seconds: f64,
    /// Games played.
    pub games: u64,
    /// Positions searched.
    pub positions: u64,
    /// Positions newly evaluated by the network during search.
    pub evaluations: u64,
    /// Optimiser steps.
    pub steps: u64,
    /// Positions trained on, repeats included.
    pub samples: u64,
    /// Games a second.
    pub games_per_second: f64,
    /// Searched positions a second.
    pub positions_per_second: f64,
    /// Evaluations a second.
    pub evaluations_per_second: f64,
    /// Visits that searches inherited from the move before. They are not counted as evaluations.
    pub reused_visits: u64,
    /// Visits that ended in a position already decided. They are not counted as evaluations.
    pub terminal_visits: u64,
    /// The mean value loss in training; `None` without a step.
    pub value_loss: Option<f64>,
    /// The mean policy loss in training.
    pub policy_loss: Option<f64>,
    /// The value loss on games that are never trained on.
    pub validation_value_loss: Option<f64>,
    /// The policy loss on those games.
    pub validation_policy_loss: Option<f64>,
    /// The learning rate at the generation's end.
    pub learning_rate: f64,
    /// Positions in the replay window.
    pub window_positions: u64,
    /// Games that White won.
    pub white_wins: u64,
    /// Games that Black won.
    pub black_wins: u64,
    /// Games drawn or cut short.
    pub draws: u64,
    /// Games by the reason for their end.
    pub ends: BTreeMap<String, u64>,
    /// The first moves of the games that had no random opening.
    pub first_moves: BTreeMap<String, u64>,
    /// The commonest first two moves of those games.
    pub openings: BTreeMap<String, u64>,
    /// Games played out although a side would have resigned.
    pub resignations_tested: u64,
    /// The share of those in which that side did not go on to lose.
    pub resignation_false_positives: Option<f64>,
    /// The share of the time that the trainer was at work.
    pub trainer_busy: f64,
    /// The share of the workers' time spent waiting for the trainer.
    pub workers_paused: f64,
    /// The generation's rating above `random`, as estimated when it was played; `None` if it was not rated.
    pub elo: Option<f64>,
    /// Half the width of that rating's 95% interval.
    pub elo_error: Option<f64>,
    /// Seconds spent on rating so far.
    pub rating_seconds: f64,
    /// Seconds spent on metrics, TensorBoard's events and the report before this generation.
    pub logging_seconds: f64,
    /// On a cluster, the games dropped because their network was too old.
    pub dropped_games: u64,
    /// Under gating, the generation's score against the champion.
    pub gate_score: Option<f64>,
    /// Under gating, the generation that self-play uses from here on.
    pub champion: Option<u64>,
    /// Old positions whose targets were refreshed.
    pub reanalysed_positions: u64,
    /// Where a deep network's self-play spent its time.
    pub stages: Option<Stages>,
}

/// The stages of batched self-play. The first three and `workers_paused` are the shares of the workers' time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Stages {
    /// Searching, or waiting for a core.
    pub search: f64,
    /// Encoding positions.
    pub encode: f64,
    /// Waiting for a device.
    pub wait: f64,
    /// The share of the time that a device was at work.
    pub device_busy: f64,
    /// How full the batches were.
    pub batch_fill: f64,
    /// The share of requests that the cache answered.
    pub cache_hits: f64,
    /// Positions that the devices evaluated a second, those of unfinished games included.
    pub device_positions_per_second: f64,
}

impl Stages {
    /// From the usage over `seconds`, in which `workers` threads were `paused` for a share of their time.
    pub(crate) fn new(usage: Usage, seconds: f64, workers: usize, paused: f64) -> Self {
        let seconds = seconds.max(1e-9);
        let [encode, wait] =
            [usage.encode_seconds, usage.wait_seconds].map(|spent| (spent / (seconds * workers as f64)).min(1.0));
        Self {
            search: (1.0 - encode - wait - paused).max(0.0),
            encode,
            wait,
            device_busy: (usage.device_seconds / seconds).min(1.0),
            batch_fill: usage.batch_fill(),
            cache_hits: usage.cache_hits as f64 / (usage.cache_hits + usage.positions).max(1) as f64,
            device_positions_per_second: usage.positions as f64 / seconds,
        }
    }
}

/// A run's state while a generation is under way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The generation so far.
    pub metrics: Metrics,
    /// How much of the run is done, from 0 to 1.
    pub done: f64,
    /// The estimated seconds to its end.
    pub seconds_left: Option<f64>,
}

/// Follows a run.
pub trait Observer: Send {
    /// Called several times a second.
    fn progress(&mut self, _progress: &Progress) {}
    /// Called when a generation has been saved.
    fn generation(&mut self, _progress: &Progress) {}
    /// Something that the user should know.
    fn notice(&mut self, _message: &str) {}
}

/// Ignores everything.
impl Observer for () {}

/// The counts of the generation under way.
#[derive(Default)]
pub(crate) struct Tally {
    pub games: u64,
    pub positions: u64,
    pub trainer_seconds: f64,
    pub reanalysed_positions: u64,
    pub dropped_games: u64,
    pub counts: Counts,
    wins: [u64; 2],
    ends: BTreeMap<End, u64>,
    first_moves: BTreeMap<String, u64>,
    openings: BTreeMap<String, u64>,
    resignations_tested: u64,
    resignations_wrong: u64,
    steps: u64,
    samples: u64,
    losses: Losses,
}

impl Tally {
    pub fn add_game(&mut self, Played { record, counts, .. }: &Played) {
        self.games += 1;
        self.positions += record.positions() as u64;
        self.counts += *counts;
        *self.ends.entry(record.end).or_default() += 1;
        if let (0, &[first, reply, ..]) = (record.opening_plies(), record.moves()) {
            let (first, reply) = (record.start().san(first), record.start().after(first).san(reply));
            *self.openings.entry(format!("{first} {reply}")).or_default() += 1;
            *self.first_moves.entry(first).or_default() += 1;
        }
        if let Some(winner) = record.winner {
            self.wins[winner as usize] += 1;
        }
        if let Some(side) = record.would_have_resigned {
            self.resignations_tested += 1;
            self.resignations_wrong += u64::from(record.winner != Some(!side));
        }
    }

    pub fn add_step(&mut self, samples: usize, losses: Losses) {
        self.steps += 1;
        self.samples += samples as u64;
        self.losses += losses;
    }

    /// The row after `previous`, if the generation ended when the run was `seconds` old.
    pub fn row(&self, previous: &Metrics, seconds: f64) -> Metrics {
        let duration = (seconds - previous.seconds).max(1e-9);
        let losses = (self.steps > 0).then(|| self.losses / self.steps as f64);
        let mut openings: Vec<_> = self.openings.iter().collect();
        openings.sort_by_key(|opening| std::cmp::Reverse(opening.1));
        let ends = End::ALL.iter().filter(|&&end| end != End::Agreement);
        Metrics {
            generation: previous.generation + 1,
            seconds,
            games: previous.games + self.games,
            positions: previous.positions + self.positions,
            evaluations: previous.evaluations + self.counts.evaluations,
            steps: previous.steps + self.steps,
            samples: previous.samples + self.samples,
            games_per_second: self.games as f64 / duration,
            positions_per_second: self.positions as f64 / duration,
            evaluations_per_second: self.counts.evaluations as f64 / duration,
            reused_visits: self.counts.reused,
            terminal_visits: self.counts.terminal,
            value_loss: losses.map(|losses| losses.value),
            policy_loss: losses.map(|losses| losses.policy),
            white_wins: self.wins[Color::White as usize],
            black_wins: self.wins[Color::Black as usize],
            draws: self.games - self.wins.iter().sum::<u64>(),
            first_moves: self.first_moves.clone(),
            openings: openings.into_iter().take(OPENINGS_KEPT).map(|(line, &games)| (line.clone(), games)).collect(),
            dropped_games: self.dropped_games,
            ends: ends.map(|end| (end.to_string(), self.ends.get(end).copied().unwrap_or(0))).collect(),
            resignations_tested: self.resignations_tested,
            resignation_false_positives: (self.resignations_tested > 0)
                .then(|| self.resignations_wrong as f64 / self.resignations_tested as f64),
            reanalysed_positions: self.reanalysed_positions,
            trainer_busy: self.trainer_seconds / duration,
            ..Metrics::default()
        }
    }
}
