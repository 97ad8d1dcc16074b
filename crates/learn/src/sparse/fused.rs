//! Gradients with the sparse gathers and scatters done by hand, in the tensors' own memory. libtorch has no operation
//! that multiplies each sample by just its own few rows. The dense layers and the losses stay with autograd.

use lojfer_data::SparseBatch;
use lojfer_eval::sparse::{MOVE_KINDS, MOVE_ROWS, departures};
use rayon::prelude::*;
use tch::{Device, Kind, Tensor};

use super::Sparse;
use super::rows::{Term, gather, product, scatter};
use crate::Losses;
use crate::loss::MASKED;

/// The large temporaries. Fresh ones would cost a page fault for every 4 kB, at every step.
pub(super) struct Buffers {
    trunk: Tensor,
    policy: Tensor,
    terms: Vec<Vec<Term>>,
}

fn empty(shape: &[usize]) -> Tensor {
    Tensor::empty(shape.iter().map(|&size| size as i64).collect::<Vec<_>>(), (Kind::Float, Device::Cpu))
}

impl Buffers {
    pub fn new(inputs: usize, width: usize) -> Self {
        Self { trunk: empty(&[inputs, width]).zero_(), policy: empty(&[MOVE_ROWS, width]).zero_(), terms: Vec::new() }
    }
}

fn is_plain(tensor: &Tensor) -> bool {
    tensor.kind() == Kind::Float && tensor.device() == Device::Cpu && tensor.is_contiguous() && tensor.numel() > 0
}

fn floats(tensor: &Tensor) -> &[f32] {
    assert!(is_plain(tensor));
    // SAFETY: it holds this many floats in host memory, and this file runs nothing that writes to a borrowed tensor.
    unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast(), tensor.numel()) }
}

fn floats_mut(tensor: &mut Tensor) -> &mut [f32] {
    assert!(is_plain(tensor));
    // SAFETY: as for `floats`; it is used only on tensors whose memory no other borrowed tensor shares.
    unsafe { std::slice::from_raw_parts_mut(tensor.data_ptr().cast(), tensor.numel()) }
}

fn input_terms(batch: &SparseBatch, row: usize) -> impl Iterator<Item = Term> + Clone {
    batch.inputs_of(row).iter().map(|&input| (input, 1.0))
}

impl Sparse {
    pub(super) fn fused_gradients(&mut self, batch: &SparseBatch) -> (Losses, Vec<Tensor>) {
        let (trunk, logits) = self.forward(batch);
        let (losses, objective) = self.objective(batch, (&self.value_logits(&trunk), &logits));
        let leaves: Vec<&Tensor> = [&trunk, &logits].into_iter().chain(&self.value).collect();
        let mut dense = Tensor::run_backward(&[objective], &leaves, false, false).into_iter().map(|g| g.contiguous());
        let (mut to_trunk, to_logits) = dense.next().zip(dense.next()).expect("there is a gradient for each leaf");

        let to_policy_bias = self.backward(batch, &trunk, &to_logits, &mut to_trunk);
        let sparse = [
            self.buffers.trunk.shallow_clone(),
            self.by_attack_state(&self.buffers.trunk).sum_dim_intlist(1, false, None),
            to_trunk.sum_dim_intlist(0, false, None),
            self.buffers.policy.shallow_clone(),
            to_policy_bias,
        ];
        (losses, sparse.into_iter().chain(dense).collect())
    }

    /// The clipped trunk and the policy logits, as leaves for autograd.
    fn forward(&self, batch: &SparseBatch) -> (Tensor, Tensor) {
        let ((samples, slots), width) = (batch.moves.dim(), self.shape.width);
        let folded = self.by_attack_state(&self.buffers.trunk);
        let folded = tch::no_grad(|| self.by_attack_state(&self.trunk).add_out(&folded, &self.shared.unsqueeze(1)));
        let (table, bias) = (floats(&folded), floats(&self.trunk_bias));
        let (policy, policy_bias) = (floats(&self.policy), floats(&self.policy_bias));

        // One table at a time, so that each stays in the cache.
        let (mut trunk, mut logits) =
            (empty(&[samples, width]).zero_(), empty(&[samples, slots]).fill_(f64::from(MASKED)));
        floats_mut(&mut trunk).par_chunks_mut(width).enumerate().for_each(|(row, trunk)| {
            gather(table, input_terms(batch, row), trunk);
            trunk.iter_mut().zip(bias).for_each(|(unit, bias)| *unit = (*unit + bias).clamp(0.0, 1.0));
        });
        let rows = floats_mut(&mut logits).par_chunks_mut(slots).zip(floats(&trunk).par_chunks(width));
        rows.enumerate().for_each(|(row, (logits, trunk))| {
            let mut leaving = [0.0; 64];
            for (square, row) in departures(batch.moves_of(row)) {
                leaving[square] = product(policy, row, trunk);
            }
            for (logit, mv) in logits.iter_mut().zip(batch.moves_of(row)) {
                *logit = product(policy, mv.arrival, trunk) + leaving[mv.origin()] + policy_bias[usize::from(mv.kind)];
            }
        });
        (trunk.set_requires_grad(true), logits.set_requires_grad(true))
    }

    /// Fills the buffers with the two tables' gradients, turns `to_trunk` into the gradient before clipping, and
    /// returns the gradient of the policy's learned numbers.
    fn backward(&mut self, batch: &SparseBatch, trunk: &Tensor, to_logits: &Tensor, to_trunk: &mut Tensor) -> Tensor {
        let ((samples, slots), width) = (batch.moves.dim(), self.shape.width);
        let (trunk, to_logits, policy) = (floats(trunk), floats(to_logits), floats(&self.policy));
        let Buffers { trunk: to_table, policy: to_policy, terms } = &mut self.buffers;
        terms.resize_with(samples, Vec::new);

        let rows = (
            floats_mut(to_trunk).par_chunks_mut(width),
            trunk.par_chunks(width),
            to_logits.par_chunks(slots),
            &mut *terms,
        );
        rows.into_par_iter().enumerate().for_each(|(row, (to_trunk, trunk, to_logits, terms))| {
            let moves = || batch.moves_of(row).iter().zip(to_logits);
            terms.clear();
            terms.extend(moves().map(|(mv, &gradient)| (mv.arrival, gradient)));
            let mut leaving = [0.0; 64];
            moves().for_each(|(mv, gradient)| leaving[mv.origin()] += gradient);
            terms.extend(departures(batch.moves_of(row)).map(|(square, row)| (row, leaving[square])));
            gather(policy, terms.iter().copied(), to_trunk);
            for (gradient, &unit) in to_trunk.iter_mut().zip(trunk) {
                *gradient = if (unit > 0.0) & (unit < 1.0) { *gradient } else { 0.0 };
            }
        });
        scatter(floats_mut(to_policy), trunk, width, |row| terms[row].iter().copied());
        scatter(floats_mut(to_table), floats(to_trunk), width, |row| input_terms(batch, row));

        let mut to_bias = [0.0_f32; MOVE_KINDS];
        for (row, to_logits) in to_logits.chunks(slots).enumerate() {
            batch
                .moves_of(row)
                .iter()
                .zip(to_logits)
                .for_each(|(mv, gradient)| to_bias[usize::from(mv.kind)] += gradient);
        }
        Tensor::from_slice(&to_bias)
    }
}
