//! A vectorised environment: many games, each of which takes one move at every step.

use lojfer_eval::planes::{Encoder, MOVE_OUTPUTS};
use lojfer_rules::{Color, Game, Move, Rules};
use lojfer_search::strategy::Random;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray4, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::board::{Board, CHESS960_STARTS, rules_named};
use crate::errors::{failed, invalid};
use crate::planes::{self, plane_encoder};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

#[derive(Clone, Default)]
struct Slot {
    game: Game,
    /// The legal moves by their actions.
    legal: Vec<(u16, Move)>,
}

impl Slot {
    /// Lists the legal moves again. It changes only the entries of the mask that must change, which keeps a step cheap.
    fn refresh(&mut self, encoder: &dyn Encoder, mask: &mut [bool]) {
        for (action, _) in self.legal.drain(..) {
            mask[usize::from(action)] = false;
        }
        let view = encoder.orientation(self.game.position());
        self.game.position().for_each_move(|mv| self.legal.push((view.output(mv), mv)));
        for &(action, _) in &self.legal {
            mask[usize::from(action)] = true;
        }
    }

    fn move_of(&self, wanted: i64) -> Option<Move> {
        self.legal.iter().find(|&&(action, _)| i64::from(action) == wanted).map(|&(_, mv)| mv)
    }

    fn random_action(&self, random: &mut Random) -> i64 {
        self.legal.choose(random).map_or(0, |&(action, _)| action.into())
    }
}

#[pyclass]
pub struct Environment {
    slots: Vec<Slot>,
    #[pyo3(get)]
    mask: Py<PyArray2<bool>>,
    encoder: &'static dyn Encoder,
    random: Random,
    rules: Rules,
    chess960: bool,
    max_plies: usize,
}

fn new_game(rules: Rules, chess960: bool, random: &mut Random) -> PyResult<Game> {
    if !chess960 {
        return Ok(Game::new(rules.start()));
    }
    let number = random.random_range(0..CHESS960_STARTS);
    rules.chess960(number, number).map(Game::new).map_err(invalid)
}

#[pymethods]
impl Environment {
    /// `mask` is all false, with a row for each game.
    #[new]
    fn new(
        mask: Bound<PyArray2<bool>>,
        encoder: &str,
        seed: u64,
        rules: &str,
        chess960: bool,
        max_plies: usize,
    ) -> PyResult<Self> {
        let rules = rules_named(rules)?;
        let encoder = plane_encoder(encoder)?;
        let mut random = Random::seed_from_u64(seed);
        let mut slots = Vec::new();
        for row in mask.try_readwrite()?.as_slice_mut()?.as_chunks_mut::<MOVE_OUTPUTS>().0 {
            let mut slot = Slot { game: new_game(rules, chess960, &mut random)?, legal: Vec::new() };
            slot.refresh(encoder, row);
            slots.push(slot);
        }
        Ok(Self { slots, mask: mask.unbind(), encoder, random, rules, chess960, max_plies })
    }

    /// Returns each game's reward, and whether it has terminated or been truncated.
    fn step<'py>(
        &mut self,
        py: Python<'py>,
        actions: PyReadonlyArray1<i64>,
    ) -> PyResult<(Vector<'py, f32>, Vector<'py, bool>, Vector<'py, bool>)> {
        let actions = actions.as_array();
        let count = self.slots.len();
        if actions.len() != count {
            return Err(invalid(format_args!("there are {} actions for {count} games", actions.len())));
        }
        let mut moves = Vec::with_capacity(count);
        for (index, (slot, &action)) in self.slots.iter().zip(&actions).enumerate() {
            let Some(mv) = slot.move_of(action) else {
                return Err(invalid(format_args!("action {action} is not legal in game {index}; no game has moved")));
            };
            moves.push(mv);
        }
        let mut mask = self.mask.bind(py).try_readwrite().map_err(failed)?;
        let (rows, _) = mask.as_slice_mut()?.as_chunks_mut::<MOVE_OUTPUTS>();
        let mut rewards = vec![0.0; count];
        let mut terminated = vec![false; count];
        let mut truncated = vec![false; count];
        for (index, ((slot, row), mv)) in self.slots.iter_mut().zip(rows).zip(moves).enumerate() {
            let mover = slot.game.position().turn();
            slot.game.play(mv);
            let outcome = slot.game.outcome();
            rewards[index] = outcome
                .and_then(|outcome| outcome.winner)
                .map_or(0.0, |winner| if winner == mover { 1.0 } else { -1.0 });
            terminated[index] = outcome.is_some();
            truncated[index] = outcome.is_none() && slot.game.moves().len() >= self.max_plies;
            if terminated[index] || truncated[index] {
                slot.game = new_game(self.rules, self.chess960, &mut self.random)?;
            }
            slot.refresh(self.encoder, row);
        }
        Ok((rewards.into_pyarray(py), terminated.into_pyarray(py), truncated.into_pyarray(py)))
    }

    fn sample<'py>(&mut self, py: Python<'py>) -> Vector<'py, i64> {
        let actions = self.slots.iter().map(|slot| slot.random_action(&mut self.random));
        actions.collect::<Vec<_>>().into_pyarray(py)
    }

    fn turns<'py>(&self, py: Python<'py>) -> Vector<'py, bool> {
        self.slots.iter().map(|slot| slot.game.position().turn() == Color::White).collect::<Vec<_>>().into_pyarray(py)
    }

    fn planes<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray4<f32>> {
        let lines = self.slots.iter().map(|slot| slot.game.positions());
        py.detach(|| planes::of_lines(lines, self.encoder)).into_pyarray(py)
    }

    fn board(&self, index: usize) -> PyResult<Board> {
        let slot = self.slots.get(index).ok_or_else(|| PyIndexError::new_err("there is no such game"))?;
        Ok(Board { game: slot.game.clone(), chess960: self.chess960 })
    }
}
