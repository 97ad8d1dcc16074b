//! The sparse network's policy for one sample, forward and backward.

use lojfer_data::SparseBatch;
use lojfer_eval::sparse::MOVE_KINDS;
use smart_default::SmartDefault;

use super::rows::product;

#[derive(Clone, Copy)]
pub(super) struct PolicyHead<'a> {
    pub table: &'a [f32],
    pub bias: &'a [f32],
    /// The weight of one sample's loss in the objective.
    pub weight: f32,
}

/// What a task adds up over its samples.
#[derive(SmartDefault)]
pub(super) struct PolicySums {
    pub loss: f64,
    #[default(vec![0.0; MOVE_KINDS])]
    pub bias_grad: Vec<f32>,
    probabilities: Vec<f32>,
}

impl PolicyHead<'_> {
    /// Adds a sample's loss and the bias's gradient to `sums`. Each of `terms` becomes the objective's gradient for
    /// the product of `trunk` with the sample's policy row in that place.
    pub fn forward_backward(
        self,
        trunk: &[f32],
        batch: &SparseBatch,
        sample: usize,
        terms: &mut [f32],
        sums: &mut PolicySums,
    ) {
        let moves = batch.moves.get(sample);
        let labels = &batch.labels[batch.moves.span(sample..sample + 1)];
        for (term, &row) in terms.iter_mut().zip(batch.policy_rows.get(sample)) {
            *term = product(self.table, row, trunk);
        }
        let logit = |(&[departure, kind], arrival): (&[u16; 2], &f32)| {
            arrival + terms[usize::from(departure)] + self.bias[usize::from(kind)]
        };
        let logits = &mut sums.probabilities;
        logits.clear();
        logits.extend(moves.iter().zip(&*terms).map(logit));
        let top_logit = logits.iter().copied().fold(f32::MIN, f32::max);
        let mean_gap: f32 = labels.iter().zip(&*logits).map(|(label, logit)| label * (top_logit - logit)).sum();
        lojfer_eval::softmax(logits, 1.0);
        // A move's log-probability is the likeliest move's less the gap between their logits.
        let top_probability = sums.probabilities.iter().copied().fold(0.0, f32::max);
        sums.loss += f64::from(mean_gap - top_probability.ln());

        terms[moves.len()..].fill(0.0);
        for (index, &[departure, kind]) in moves.iter().enumerate() {
            let gradient = self.weight * (sums.probabilities[index] - labels[index]);
            terms[index] = gradient;
            terms[usize::from(departure)] += gradient;
            sums.bias_grad[usize::from(kind)] += gradient;
        }
    }
}
