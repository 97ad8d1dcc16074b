//! Evaluators without a network, for tests and as fixed opponents. Training never uses them.

use lojfer_rules::{Position, Role};

use crate::{Batch, EvalError, Evaluator, Wdl};

/// Calls every position a draw and every move equally good.
#[derive(Clone, Copy, Debug, Default)]
pub struct Uniform;

impl Evaluator for Uniform {
    fn evaluate(&mut self, _: &mut Batch) -> Result<(), EvalError> {
        // A new request already holds a draw and equal logits.
        Ok(())
    }
}

/// Counts material (pawn 1, knight and bishop 3, rook 5, queen 9) and calls every move equally good.
#[derive(Clone, Copy, Debug, Default)]
pub struct Material;

impl Material {
    /// The mover's lead in pawns.
    pub fn balance(position: &Position) -> i32 {
        let count = |color, role| position.pieces(color, role).len() as i32;
        let lead = |role| count(position.turn(), role) - count(!position.turn(), role);
        lead(Role::Pawn) + 3 * (lead(Role::Knight) + lead(Role::Bishop)) + 5 * lead(Role::Rook) + 9 * lead(Role::Queen)
    }
}

impl Evaluator for Material {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<(), EvalError> {
        /// Gentle enough that a side a queen up still sees the point of taking a rook.
        const LOGIT_PER_PAWN: f32 = 0.25;
        for index in 0..batch.len() {
            let request = batch.request(index);
            if let Some(value) = request.value {
                let lead = LOGIT_PER_PAWN * Self::balance(request.position) as f32;
                *value = Wdl::from_logits([lead, 0.0, -lead]);
            }
        }
        Ok(())
    }
}
