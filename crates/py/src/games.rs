//! Self-play, and its games as training data.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use lojfer_data::{GameRecord, Sample, ShardError, ShardWriter, TdLambda, Window, decode_shard, read_shard};
use lojfer_eval::Wdl;
use lojfer_rules::{Color, Move};
use lojfer_search::Counts;
use lojfer_selfplay::{Plan, Pool};
use lojfer_store::directory::IMPORT;
use lojfer_store::layout::SHARDS;
use lojfer_store::{Directory, StoreError, publish};
use numpy::IntoPyArray;
use numpy::ndarray::Array2;
use pyo3::exceptions::{PyFileExistsError, PyIndexError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::board::Board;
use crate::encode::Inputs;
use crate::errors::{arena_error, failed, invalid, store_error};
use crate::host::Host;
use crate::player::{Player, read_keys};

#[pyclass(frozen, module = "lojfer._native")]
pub struct Games {
    records: Vec<GameRecord>,
    td_lambda: f32,
    /// Made when the first batch is asked for.
    window: OnceLock<Window>,
}

impl Games {
    fn of(records: Vec<GameRecord>, td_lambda: f32) -> PyResult<Self> {
        if !(0.0..=1.0).contains(&td_lambda) {
            return Err(invalid("`td_lambda` is from 0 to 1"));
        }
        if let Some(first) = records.first() {
            GameRecord::check_rules(&records, first.rules()).map_err(invalid)?;
        }
        Ok(Self { records, td_lambda, window: OnceLock::new() })
    }

    fn window(&self) -> &Window {
        self.window.get_or_init(|| {
            let mut window = Window::new(TdLambda(self.td_lambda));
            for record in &self.records {
                window.push(record.clone());
            }
            window
        })
    }
}

fn chances_or_nan(value: Option<Wdl>) -> [f32; 3] {
    value.map_or([f32::NAN; 3], |value| [value.win, value.draw, value.loss])
}

#[pymethods]
impl Games {
    #[new]
    fn new(py: Python, shards: Vec<Vec<u8>>, td_lambda: f32) -> PyResult<Self> {
        let records = py.detach(|| shards.iter().map(|bytes| decode_shard(bytes)).collect::<Result<Vec<_>, _>>());
        Self::of(records.map_err(invalid)?.concat(), td_lambda)
    }

    #[staticmethod]
    fn read(py: Python, paths: Vec<PathBuf>, td_lambda: f32) -> PyResult<Self> {
        let mut records = Vec::new();
        for path in paths {
            py.check_signals()?;
            let shard = py.detach(|| read_shard(&path)).map_err(|error| match error {
                ShardError::Io(kind) => std::io::Error::new(kind, format!("{}: {kind}", path.display())).into(),
                error => invalid(format_args!("{}: {error}", path.display())),
            })?;
            records.extend(shard);
        }
        Self::of(records, td_lambda)
    }

    fn shards(&self, py: Python) -> Vec<Vec<u8>> {
        py.detach(|| {
            let mut shards = Vec::new();
            let mut writer = ShardWriter::default();
            for record in &self.records {
                if writer.is_full() {
                    shards.push(std::mem::take(&mut writer).finish());
                }
                writer.push(record);
            }
            shards.push(writer.finish());
            shards
        })
    }

    fn save(&self, py: Python, folder: PathBuf) -> PyResult<()> {
        let shards = self.shards(py);
        let write = || {
            let _lock = Directory::open(&folder, IMPORT)?;
            if !SHARDS.generations(&folder)?.is_empty() {
                return Err(StoreError::refused(&folder, "it already holds games"));
            }
            for (shard, number) in shards.iter().zip(1..) {
                publish(&SHARDS.path(&folder, number), shard)?;
            }
            Ok(())
        };
        py.detach(write).map_err(|error| match error {
            StoreError::Refused { path, problem } => {
                // The store's advice is for the command line.
                let problem = problem.split(';').next().unwrap_or_default();
                PyFileExistsError::new_err(format!("{}: {problem}; choose a new folder", path.display()))
            }
            error => store_error(error),
        })
    }

    fn __getnewargs__(&self, py: Python) -> (Vec<Vec<u8>>, f32) {
        (self.shards(py), self.td_lambda)
    }

    fn __len__(&self) -> usize {
        self.records.len()
    }

    fn select(&self, indices: Vec<usize>) -> PyResult<Self> {
        let records = indices.iter().map(|&index| self.records.get(index).cloned()).collect::<Option<_>>();
        Self::of(records.ok_or_else(|| PyIndexError::new_err("there is no such game"))?, self.td_lambda)
    }

    fn join(&self, other: &Self) -> PyResult<Self> {
        if self.td_lambda != other.td_lambda {
            return Err(invalid("games with different `td_lambda` cannot be joined"));
        }
        Self::of([&self.records[..], &other.records].concat(), self.td_lambda)
    }

    fn positions(&self) -> usize {
        self.records.iter().map(GameRecord::positions).sum()
    }

    /// A game's number, board, random opening plies, whether White won, and why it ended.
    fn game(&self, index: usize) -> PyResult<(u64, Board, usize, Option<bool>, String)> {
        let record = self.records.get(index).ok_or_else(|| PyIndexError::new_err("there is no such game"))?;
        let winner = record.winner.map(|side| side == Color::White);
        Ok((record.number, Board::of(record.game()), record.opening_plies(), winner, record.end.to_string()))
    }

    /// How often each position should be drawn.
    fn weights<'py>(&self, py: Python<'py>) -> Bound<'py, numpy::PyArray1<f32>> {
        let weights = self.records.iter().flat_map(|record| (0..record.positions()).map(|index| record.weight(index)));
        weights.collect::<Vec<_>>().into_pyarray(py)
    }

    /// Each position's score as the mover's chances, or NaN.
    fn search_values<'py>(&self, py: Python<'py>) -> Bound<'py, numpy::PyArray2<f32>> {
        let values =
            self.records.iter().flat_map(|record| (0..record.positions()).map(|index| record.search_value(index)));
        Array2::from(values.map(chances_or_nan).collect::<Vec<_>>()).into_pyarray(py)
    }

    fn batch<'py>(&self, py: Python<'py>, indices: Vec<i64>, encoder: &str) -> PyResult<Bound<'py, PyDict>> {
        let inputs = Inputs::named(encoder)?;
        let window = py.detach(|| self.window());
        let sample = |&index: &i64| {
            let sample = u64::try_from(index).ok().and_then(|index| window.get(index));
            sample.ok_or_else(|| {
                PyIndexError::new_err(format!("there is no position {index} among {}", window.positions()))
            })
        };
        let samples = indices.iter().map(sample).collect::<PyResult<Vec<_>>>()?;
        let lines: Vec<_> = py.detach(|| samples.iter().map(|sample| sample.line(inputs.history())).collect());
        let label = |row: usize, legal: &[Move], labels: &mut [f32]| samples[row].fill_policy(legal, labels);
        let batch = inputs.encode(py, &lines.iter().map(Vec::as_slice).collect::<Vec<_>>(), Some(&label))?;
        let value = |sample: &Sample| (sample.index() < sample.record().labelled_positions()).then(|| sample.value());
        let values: Vec<_> = samples.iter().map(value).map(chances_or_nan).collect();
        batch.set_item("value", Array2::from(values).into_pyarray(py))?;
        Ok(batch)
    }
}

/// `keys` are those of a config's `[selfplay]` and `[search]`, `rules` and `book`. `skipped` gets what the book had to skip.
fn plan_of(player: &Player, keys: &str, seed: u64, skipped: &mut Vec<String>) -> PyResult<Plan> {
    let mut plan = Plan::seeded(seed);
    let mut keys = read_keys(keys)?;
    let asked = keys.shift_remove("rules").map(serde_json::from_value).transpose().map_err(invalid)?;
    plan.rules = player.rules_or(asked.flatten())?;
    if let Some(book) = keys.shift_remove("book") {
        let path = book.as_str().ok_or_else(|| invalid("`book` is a file's path"))?;
        let openings =
            lojfer_arena::Openings::from_book(path.as_ref(), plan.rules, 0, &mut |message| skipped.push(message))
                .map_err(arena_error)?;
        plan.book = openings.into_lines().into();
    }
    plan.with_keys(&keys).map_err(invalid)
}

/// Plays the games from the first of `numbers` up to the second. Returns them, the searches' counts as JSON, and what
/// the book had to skip.
#[pyfunction]
pub fn selfplay(
    py: Python,
    player: &Player,
    numbers: (u64, u64),
    keys: &str,
    seed: u64,
    workers: usize,
    td_lambda: f32,
) -> PyResult<(Games, String, Vec<String>)> {
    let mut skipped = Vec::new();
    let plan = plan_of(player, keys, seed, &mut skipped)?;
    let host = Host::new(py);
    let (model, _) = player.model_and_settings(&host)?;
    // Made now, so that a bad `td_lambda` is refused before any game is played.
    let mut games = Games::of(Vec::new(), td_lambda)?;
    let (first, end) = numbers;
    let finished = host.run(|stop| {
        Pool::play_all(plan, model, workers, first..end, |_| !stop.load(Ordering::Relaxed)).map_err(failed)
    })?;
    let mut counts = Counts::default();
    for played in finished.unwrap_or_default() {
        counts += played.counts;
        games.records.push(played.record);
    }
    Ok((games, serde_json::json!(counts).to_string(), skipped))
}
