//! Many games that take one move each at a time.

use lojfer_eval::planes::{Encoder, MOVE_OUTPUTS};
use lojfer_rules::{Color, Game, Move, Position};
use lojfer_search::strategy::Random;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray4, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::board::Board;
use crate::encode::{pack, plane_encoder, planes};
use crate::{failed, invalid};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

#[derive(Clone, Default)]
struct Slot {
    game: Game,
    /// The legal moves by their actions.
    legal: Vec<(u16, Move)>,
}

impl Slot {
    /// Changes only the entries of the mask that must change, which is what makes a step cheap.
    fn renew(&mut self, encoder: &dyn Encoder, mask: &mut [bool]) {
        self.legal.drain(..).for_each(|(action, _)| mask[usize::from(action)] = false);
        let view = encoder.orientation(self.game.position());
        self.game.position().for_each_move(|mv| self.legal.push((view.output(mv), mv)));
        self.legal.iter().for_each(|&(action, _)| mask[usize::from(action)] = true);
    }
}

#[pyclass]
pub struct Environment {
    slots: Vec<Slot>,
    #[pyo3(get)]
    mask: Py<PyArray2<bool>>,
    encoder: &'static dyn Encoder,
    random: Random,
    chess960: bool,
    max_plies: usize,
}

fn new_game(chess960: bool, random: &mut Random) -> Game {
    let number = chess960.then(|| random.random_range(0..960));
    Game::new(number.map_or_else(Position::default, |number| Position::chess960(number, number)))
}

#[pymethods]
impl Environment {
    /// `mask` is all false, with a row for each game.
    #[new]
    fn new(mask: Bound<PyArray2<bool>>, encoder: &str, seed: u64, chess960: bool, max_plies: usize) -> PyResult<Self> {
        let (encoder, mut random, mut slots) = (plane_encoder(encoder)?, Random::seed_from_u64(seed), Vec::new());
        for row in mask.try_readwrite()?.as_slice_mut()?.as_chunks_mut::<MOVE_OUTPUTS>().0 {
            let mut slot = Slot { game: new_game(chess960, &mut random), legal: Vec::new() };
            slot.renew(encoder, row);
            slots.push(slot);
        }
        Ok(Self { slots, mask: mask.unbind(), encoder, random, chess960, max_plies })
    }

    fn step<'py>(
        &mut self,
        py: Python<'py>,
        actions: PyReadonlyArray1<i64>,
    ) -> PyResult<(Vector<'py, f32>, Vector<'py, bool>, Vector<'py, bool>)> {
        let (actions, count) = (actions.as_array(), self.slots.len());
        if actions.len() != count {
            return Err(invalid(format_args!("there are {} actions for {count} games", actions.len())));
        }
        let chosen = |(index, (slot, &action)): (usize, (&Slot, &i64))| {
            let found = slot.legal.iter().find(|legal| i64::from(legal.0) == action).map(|legal| legal.1);
            found
                .ok_or_else(|| invalid(format_args!("action {action} is not legal in game {index}; no game has moved")))
        };
        let moves = self.slots.iter().zip(&actions).enumerate().map(chosen).collect::<PyResult<Vec<_>>>()?;
        let mut mask = self.mask.bind(py).try_readwrite().map_err(failed)?;
        let rows = mask.as_slice_mut()?.as_chunks_mut::<MOVE_OUTPUTS>().0;
        let (mut rewards, mut ended, mut cut) = (vec![0.0; count], vec![false; count], vec![false; count]);
        for (index, ((slot, row), mv)) in self.slots.iter_mut().zip(rows).zip(moves).enumerate() {
            slot.game.play(mv);
            let outcome = slot.game.outcome();
            rewards[index] = f32::from(outcome.is_some_and(|outcome| outcome.winner.is_some()));
            (ended[index], cut[index]) =
                (outcome.is_some(), outcome.is_none() && slot.game.moves().len() >= self.max_plies);
            if ended[index] || cut[index] {
                slot.game = new_game(self.chess960, &mut self.random);
            }
            slot.renew(self.encoder, row);
        }
        Ok((rewards.into_pyarray(py), ended.into_pyarray(py), cut.into_pyarray(py)))
    }

    fn sample<'py>(&mut self, py: Python<'py>) -> Vector<'py, i64> {
        let actions =
            self.slots.iter().map(|slot| slot.legal.choose(&mut self.random).map_or(0, |legal| legal.0.into()));
        actions.collect::<Vec<_>>().into_pyarray(py)
    }

    fn turns<'py>(&self, py: Python<'py>) -> Vector<'py, bool> {
        self.slots.iter().map(|slot| slot.game.position().turn() == Color::White).collect::<Vec<_>>().into_pyarray(py)
    }

    fn planes<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray4<f32>> {
        py.detach(|| planes(&pack(self.slots.iter().map(|slot| slot.game.positions()), self.encoder), self.encoder))
            .into_pyarray(py)
    }

    fn board(&self, index: usize) -> PyResult<Board> {
        let slot = self.slots.get(index).ok_or_else(|| PyIndexError::new_err("there is no such game"))?;
        Ok(Board { game: slot.game.clone(), chess960: self.chess960 })
    }
}
