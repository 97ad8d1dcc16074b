//! The sparse network's value head: a small ReLU layer, and a linear skip past it. It is written in libtorch's
//! operations, and again by hand for the fused step.

use tch::{Kind, Tensor};

use super::rows::{Term, add_to, gather, product};
use crate::Parameters;

/// Win, draw and loss.
const OUTCOMES: usize = 3;

pub(super) struct ValueHead {
    /// The hidden layer's weight and bias, the output layer's, and the skip's weight.
    pub tensors: [Tensor; 5],
}

impl ValueHead {
    pub fn new(parameters: &mut Parameters, width: usize, hidden: usize) -> Self {
        let tensors = [
            parameters.add("value.hidden.weight", &[hidden, width], 0.0, (width as f32).sqrt().recip()),
            parameters.add("value.hidden.bias", &[hidden], 0.1, 0.0),
            parameters.add("value.output.weight", &[3, hidden], 0.0, 0.1),
            parameters.add("value.output.bias", &[3], 0.0, 0.0),
            parameters.add("value.skip.weight", &[3, width], 0.0, 0.01),
        ];
        Self { tensors }
    }

    /// The log-probabilities of win, draw and loss, with a column for each row of `trunk`. libtorch vectorises along
    /// rows, which is why they run over the samples and not over the three outcomes.
    pub fn log_probabilities(&self, trunk: &Tensor) -> Tensor {
        let [hidden, hidden_bias, output, output_bias, skip] = &self.tensors;
        // The trunk is by far the largest operand, so the hidden layer and the skip share one pass over it.
        let both = Tensor::cat(&[hidden, skip], 0).mm(&trunk.tr());
        let parts = both.split_with_sizes([hidden.size()[0], 3], 0);
        let activations = (&parts[0] + hidden_bias.unsqueeze(1)).relu();
        (&parts[1] + output_bias.unsqueeze(1)).addmm(output, &activations).log_softmax(0, Kind::Float)
    }

    /// The cross-entropy with a row of `labels` for each row of `trunk`, summed over them.
    pub fn total_loss(&self, trunk: &Tensor, labels: &Tensor) -> Tensor {
        -(self.log_probabilities(trunk) * labels.tr()).sum(Kind::Float)
    }
}

/// The head's weights in the host's memory.
#[derive(Clone, Copy)]
pub(super) struct ValueRows<'a> {
    /// In the order of [`ValueHead::tensors`].
    pub tensors: [&'a [f32]; 5],
    /// The weight of one sample's loss in the objective.
    pub weight: f32,
}

/// What a task adds up over its samples.
pub(super) struct ValueSums {
    pub loss: f64,
    /// In the order of [`ValueHead::tensors`].
    pub grads: [Vec<f32>; 5],
    /// For each hidden unit and then each outcome, the samples that give it a gradient.
    uses: Vec<Vec<Term>>,
    samples: usize,
    /// The present sample's active units: first with their activations, and then with their gradients.
    active: Vec<Term>,
}

impl ValueSums {
    pub fn new(head: ValueRows) -> Self {
        let grads = head.tensors.map(|tensor| vec![0.0; tensor.len()]);
        let uses = vec![Vec::new(); grads[1].len() + OUTCOMES];
        Self { loss: 0.0, grads, uses, samples: 0, active: Vec::new() }
    }

    /// Works out the gradients of the two layers that read the trunk, given the samples' `trunks`.
    pub fn finish(&mut self, trunks: &[f32]) {
        let [hidden, .., skip] = &mut self.grads;
        let width = skip.len() / OUTCOMES;
        let rows = hidden.chunks_exact_mut(width).chain(skip.chunks_exact_mut(width));
        for (row, uses) in rows.zip(std::mem::take(&mut self.uses)) {
            gather(trunks, uses.iter().copied(), row);
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.loss += other.loss;
        for (sum, grad) in self.grads.iter_mut().zip(&other.grads) {
            add_to(sum, grad);
        }
    }
}

impl ValueRows<'_> {
    /// Adds a sample's loss and gradients to `sums`, and overwrites `trunk_grad`. The labels may be weighted.
    pub fn forward_backward(
        self,
        trunk: &[f32],
        labels: [f32; OUTCOMES],
        trunk_grad: &mut [f32],
        sums: &mut ValueSums,
    ) {
        let [hidden, hidden_bias, output, output_bias, skip] = self.tensors;
        let ValueSums { loss, grads: [_, hidden_bias_grad, output_grad, output_bias_grad, _], uses, samples, active } =
            sums;
        let units = hidden_bias.len();
        active.resize(units, (0, 0.0));
        let mut count = 0;
        for (unit, bias) in hidden_bias.iter().enumerate() {
            active[count] = (unit, product(hidden, unit as u16, trunk) + bias);
            count += usize::from(active[count].1 > 0.0);
        }
        let active = &mut active[..count];
        let logits: [f32; OUTCOMES] = std::array::from_fn(|outcome| {
            let by_units: f32 = active.iter().map(|&(unit, value)| output[outcome * units + unit] * value).sum();
            by_units + product(skip, outcome as u16, trunk) + output_bias[outcome]
        });

        let top = logits.into_iter().fold(f32::MIN, f32::max);
        let odds = logits.map(|logit| (logit - top).exp());
        let total: f32 = odds.iter().sum();
        let sample_weight: f32 = labels.iter().sum();
        let mean_gap: f32 = labels.iter().zip(logits).map(|(label, logit)| label * (top - logit)).sum();
        *loss += f64::from(mean_gap + sample_weight * total.ln());
        let logit_grads: [Term; OUTCOMES] = std::array::from_fn(|outcome| {
            (outcome, self.weight * (sample_weight * odds[outcome] / total - labels[outcome]))
        });

        for (unit, value) in &mut *active {
            let activation = std::mem::take(value);
            for (outcome, grad) in logit_grads {
                output_grad[outcome * units + *unit] += grad * activation;
                *value += grad * output[outcome * units + *unit];
            }
            hidden_bias_grad[*unit] += *value;
            uses[*unit].push((*samples, *value));
        }
        for (outcome, grad) in logit_grads {
            output_bias_grad[outcome] += grad;
            uses[units + outcome].push((*samples, grad));
        }
        *samples += 1;
        trunk_grad.fill(0.0);
        gather(hidden, active.iter().copied(), trunk_grad);
        gather(skip, logit_grads.into_iter(), trunk_grad);
    }
}
