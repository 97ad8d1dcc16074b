//! The fused step's pass over some samples: forward through the trunk and the heads, and backward to the trunk's sums.

use std::ops::Range;

use lojfer_data::SparseBatch;

use super::heads::{HeadRows, HeadSums};
use super::policy::{PolicyHead, PolicySums};
use super::rows::{add_to, gather};
use super::value::{ValueRows, ValueSums};

/// What every task reads.
pub(super) struct Pass<'a> {
    pub batch: &'a SparseBatch,
    pub table: &'a [f32],
    pub trunk_bias: &'a [f32],
    pub value: ValueRows<'a>,
    pub policy: PolicyHead<'a>,
    pub heads: Vec<HeadRows<'a>>,
}

/// Some of a batch's samples, with their parts of the buffers.
pub(super) struct Task<'a> {
    pub samples: Range<usize>,
    pub trunks: &'a mut [f32],
    pub trunk_grads: &'a mut [f32],
    pub terms: &'a mut [f32],
}

/// What tasks add up to: the losses, and the gradients of the small tensors.
pub(super) struct Sums {
    pub trunk_bias_grad: Vec<f32>,
    pub value: ValueSums,
    pub policy: PolicySums,
    pub heads: Vec<HeadSums>,
}

impl Sums {
    pub fn plus(mut self, other: Self) -> Self {
        add_to(&mut self.trunk_bias_grad, &other.trunk_bias_grad);
        self.value.add(&other.value);
        self.policy.loss += other.policy.loss;
        add_to(&mut self.policy.bias_grad, &other.policy.bias_grad);
        for (sums, other) in self.heads.iter_mut().zip(&other.heads) {
            sums.add(other);
        }
        self
    }
}

impl Pass<'_> {
    pub fn run(&self, Task { samples, trunks, trunk_grads, mut terms }: Task) -> Sums {
        let Self { batch, value, policy, .. } = *self;
        let width = self.trunk_bias.len();
        let mut sums = Sums {
            trunk_bias_grad: vec![0.0; width],
            value: ValueSums::new(value),
            policy: PolicySums::default(),
            heads: self.heads.iter().map(HeadSums::new).collect(),
        };
        let mut extras = &batch.extras[samples.start * (batch.extras.len() / batch.values.len())..];
        let rows = trunks.chunks_exact_mut(width).zip(trunk_grads.chunks_exact_mut(width));
        for (sample, (trunk, trunk_grad)) in samples.zip(rows) {
            trunk.copy_from_slice(self.trunk_bias);
            gather(self.table, batch.inputs.get(sample).iter().map(|&input| (input.into(), 1.0)), trunk);
            for unit in &mut *trunk {
                *unit = unit.clamp(0.0, 1.0);
            }

            value.forward_backward(trunk, batch.values[sample], trunk_grad, &mut sums.value);
            let rows = batch.policy_rows.get(sample);
            if !rows.is_empty() {
                let terms = terms.split_off_mut(..rows.len()).expect("there is a term for each row");
                policy.forward_backward(trunk, batch, sample, terms, &mut sums.policy);
                gather(policy.table, rows.iter().zip(&*terms).map(|(&row, &term)| (row.into(), term)), trunk_grad);
            }
            for (head, sums) in self.heads.iter().zip(&mut sums.heads) {
                head.forward_backward(trunk, &mut extras, trunk_grad, sums);
            }
            for (gradient, &unit) in trunk_grad.iter_mut().zip(&*trunk) {
                *gradient = if (unit > 0.0) & (unit < 1.0) { *gradient } else { 0.0 };
            }
            add_to(&mut sums.trunk_bias_grad, trunk_grad);
        }
        sums.value.finish(trunks);
        for head in &mut sums.heads {
            head.finish(trunks);
        }
        sums
    }
}
