//! Input factorisation: rows that all of a piece's inputs with the same rank, file or attack state share in training.
//!
//! What a few games teach about a piece then reaches every square at once. Export adds the factors into the rows.

use lojfer_eval::sparse::{ATTACK_STATES, PIECE_INPUTS};
use tch::{Kind, Tensor};

use crate::Parameters;

pub(super) const NAME: &str = "trunk.factors";
/// Owner × role.
const PIECES: usize = 12;
/// A piece's factors are its ranks, its files and its attack states, in that order.
const FACTOR_COUNTS: [usize; 3] = [8, 8, ATTACK_STATES];
const FACTORS_PER_PIECE: usize = 8 + 8 + ATTACK_STATES;
/// Adam moves every weight at about one speed. A factor has far more data than a single input, so it counts for more.
pub(super) const SCALE: f32 = 2.0;

pub(super) fn new(parameters: &mut Parameters, width: usize) -> Tensor {
    parameters.add(NAME, &[PIECES * FACTORS_PER_PIECE, width], 0.0, 0.0)
}

/// The rows of the factors that an input has. `None` unless it is a piece's.
#[inline]
pub(super) fn rows_of(input: usize) -> Option<[usize; 3]> {
    let square = input / ATTACK_STATES % 64;
    let first = input / ATTACK_STATES / 64 * FACTORS_PER_PIECE;
    let rank_row = first + square / 8;
    let file_row = first + 8 + square % 8;
    let state_row = first + 8 + 8 + input % ATTACK_STATES;
    (input < PIECE_INPUTS).then_some([rank_row, file_row, state_row])
}

/// The pieces' rows of a table, by piece, rank, file and attack state.
fn piece_rows(table: &Tensor) -> Tensor {
    table.narrow(0, 0, PIECE_INPUTS as i64).view([PIECES as i64, 8, 8, ATTACK_STATES as i64, -1])
}

/// Adds the factors to the rows of the trunk's table.
pub(super) fn add_to(table: &Tensor, factors: &Tensor) {
    let by_piece = (factors * f64::from(SCALE)).view([PIECES as i64, FACTORS_PER_PIECE as i64, -1]);
    let parts = by_piece.split_with_sizes(FACTOR_COUNTS.map(|count| count as i64), 1);
    let by_square = parts[0].unsqueeze(2) + parts[1].unsqueeze(1);
    let mut rows = piece_rows(table);
    rows += by_square.unsqueeze(3) + parts[2].unsqueeze(1).unsqueeze(1);
}

/// The factors' gradient, from that of the trunk's table.
pub(super) fn gradient(table_grad: &Tensor) -> Tensor {
    let sum = |tensor: &Tensor, dimension: i64| tensor.sum_dim_intlist(dimension, false, Kind::Float);
    let rows = piece_rows(table_grad);
    let by_file_and_state = sum(&rows, 1);
    let by_rank = sum(&rows.flatten(2, 3), 2);
    let parts = [by_rank, sum(&by_file_and_state, 2), sum(&by_file_and_state, 1)];
    Tensor::cat(&parts, 1).flatten(0, 1) * f64::from(SCALE)
}
