//! `metrics.jsonl`: a row for each generation.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::layout::METRICS;
use crate::text::Lines;
use crate::{At, StoreError};

/// A row of `metrics.jsonl`. The first nine fields are running totals, and the rest describe one generation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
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
    /// Seconds of CPU time, over all threads.
    pub cpu_seconds: f64,
    /// The network's floating-point operations, estimated: one pass for each evaluation and three for each sample.
    pub flops: f64,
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
    /// The mean of each named term of the loss.
    pub losses: BTreeMap<String, f64>,
    /// The exported network's value loss on games that are never trained on.
    pub validation_value_loss: Option<f64>,
    /// The policy loss on those games.
    pub validation_policy_loss: Option<f64>,
    /// The share of those games' moves that the policy ranks first.
    pub validation_accuracy: Option<f64>,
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
    /// The stage that held the others back: `self-play`, `learner`, `loaders` or `saving`.
    pub limited_by: Option<String>,
    /// The generation's rating above `random`, as estimated when it was played; `None` if it was not rated.
    pub elo: Option<f64>,
    /// Half the width of that rating's 95% interval.
    pub elo_error: Option<f64>,
    /// Seconds of the whole machine spent on rating so far.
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

/// A line of the file that is not blank.
#[derive(Clone, Debug)]
pub struct Line {
    /// Its number, from 1.
    pub number: usize,
    /// Its text, which may have fields that this program does not know.
    pub text: String,
    /// `None` if it is cut short or damaged.
    pub row: Option<Metrics>,
}

/// The lines of a run's metrics; none if it has no such file yet.
pub fn lines(run: &Path) -> Result<Vec<Line>, StoreError> {
    let path = run.join(METRICS);
    if !path.exists() {
        return Ok(Vec::new());
    }
    let mut lines = Vec::new();
    for (text, number) in Lines::new(File::open(&path).at(&path)?).zip(1..) {
        let text = text.at(&path)?;
        if !text.trim().is_empty() {
            lines.push(Line { number, row: serde_json::from_str(&text).ok(), text });
        }
    }
    Ok(lines)
}

/// The rows of a run's metrics, without any that are cut short or damaged.
pub fn read(run: &Path) -> Result<Vec<Metrics>, StoreError> {
    Ok(lines(run)?.into_iter().filter_map(|line| line.row).collect())
}
