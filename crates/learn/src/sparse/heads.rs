//! A user's heads on the sparse trunk, in libtorch's operations and again by hand for the fused step.

use lojfer_eval::NetworkFile;
use tch::{Kind, Reduction, Tensor};

use super::rows::{add_to, gather, product};
use crate::loss::cross_entropy;
use crate::{Head, HeadLoss, Parameters};

pub(super) struct HeadLayer {
    pub head: Head,
    /// The weight and the bias. They start at zero, so that a new head does not disturb a trained trunk.
    pub tensors: [Tensor; 2],
}

impl HeadLayer {
    pub fn new(parameters: &mut Parameters, head: &Head, width: usize) -> Self {
        let name = |part: &str| format!("{}heads.{}.{part}", NetworkFile::AUXILIARY, head.name);
        let weight = parameters.add(&name("weight"), &[head.size, width], 0.0, 0.0);
        Self { head: head.clone(), tensors: [weight, parameters.add(&name("bias"), &[head.size], 0.0, 0.0)] }
    }

    /// The mean loss, with a row of `labels` for each row of `trunk`.
    pub fn loss(&self, trunk: &Tensor, labels: &Tensor) -> Tensor {
        let [weight, bias] = &self.tensors;
        let outputs = trunk.linear(weight, Some(bias));
        match self.head.loss {
            HeadLoss::Mse => (outputs - labels).square().mean(Kind::Float),
            HeadLoss::CrossEntropy => cross_entropy(&outputs, labels),
            HeadLoss::BinaryCrossEntropy => {
                outputs.binary_cross_entropy_with_logits::<Tensor>(labels, None, None, Reduction::Mean)
            }
        }
    }
}

/// A head's weights in the host's memory.
#[derive(Clone, Copy)]
pub(super) struct HeadRows<'a> {
    pub loss: HeadLoss,
    pub tensors: [&'a [f32]; 2],
    /// The weight of one sample's loss in the objective.
    pub weight: f32,
}

/// What a task adds up over its samples.
pub(super) struct HeadSums {
    pub loss: f64,
    /// In the order of [`HeadLayer::tensors`].
    pub grads: [Vec<f32>; 2],
    /// The gradient for each output of each sample.
    output_grads: Vec<f32>,
}

impl HeadSums {
    pub fn new(head: &HeadRows) -> Self {
        Self { loss: 0.0, grads: head.tensors.map(|tensor| vec![0.0; tensor.len()]), output_grads: Vec::new() }
    }

    /// Works out the weight's gradient, given the samples' `trunks`.
    pub fn finish(&mut self, trunks: &[f32]) {
        let [weight, bias] = &mut self.grads;
        let width = weight.len() / bias.len();
        for (output, row) in weight.chunks_exact_mut(width).enumerate() {
            gather(trunks, self.output_grads.iter().skip(output).step_by(bias.len()).copied().enumerate(), row);
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.loss += other.loss;
        for (sum, grad) in self.grads.iter_mut().zip(&other.grads) {
            add_to(sum, grad);
        }
    }
}

/// Turns one sample's `outputs` into the gradients of its loss, which it returns.
fn differentiate(loss: HeadLoss, outputs: &mut [f32], labels: &[f32]) -> f32 {
    let share = 1.0 / outputs.len() as f32;
    let log_total = if loss == HeadLoss::CrossEntropy {
        let top = outputs.iter().copied().fold(f32::MIN, f32::max);
        top + outputs.iter().map(|logit| (logit - top).exp()).sum::<f32>().ln()
    } else {
        0.0
    };
    let mut total = 0.0;
    for (output, &label) in outputs.iter_mut().zip(labels) {
        let x = *output;
        let (term, gradient) = match loss {
            HeadLoss::Mse => (share * (x - label).powi(2), share * 2.0 * (x - label)),
            HeadLoss::CrossEntropy => (label * (log_total - x), (x - log_total).exp() - label),
            HeadLoss::BinaryCrossEntropy => {
                let softplus = x.max(0.0) + (-x.abs()).exp().ln_1p();
                (share * (softplus - label * x), share * ((x - softplus).exp() - label))
            }
        };
        total += term;
        *output = gradient;
    }
    total
}

impl HeadRows<'_> {
    /// Adds a sample's loss and gradients to `sums`, and to `trunk_grad`. It takes its labels off the front of `labels`.
    pub fn forward_backward(&self, trunk: &[f32], labels: &mut &[f32], trunk_grad: &mut [f32], sums: &mut HeadSums) {
        let [weight, bias] = self.tensors;
        let labels = labels.split_off(..bias.len()).expect("a target gives each head its labels");
        let first = sums.output_grads.len();
        sums.output_grads.extend(bias.iter().zip(0..).map(|(bias, output)| product(weight, output, trunk) + bias));
        let grads = &mut sums.output_grads[first..];
        sums.loss += f64::from(differentiate(self.loss, grads, labels));
        for grad in &mut *grads {
            *grad *= self.weight;
        }
        add_to(&mut sums.grads[1], grads);
        gather(weight, grads.iter().copied().enumerate(), trunk_grad);
    }
}
