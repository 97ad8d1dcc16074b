//! AdamW (Loshchilov and Hutter 2019) in libtorch operations. tch's own cannot save its state.
//!
//! A step's cost is its number of passes over the parameters. To save two, ε is added under the root, as part of each
//! squared gradient, and the weight decay of several steps is applied at once.

use tch::Tensor;

use crate::Parameters;

const BETA_1: f64 = 0.9;
const BETA_2: f64 = 0.999;
const EPSILON: f64 = 1e-8;
const DECAY_STEPS: u64 = 8;
/// The mean gradients of rarely used rows fade towards subnormal numbers, on which many processors crawl. Clearing those
/// below `NEGLIGIBLE` this often keeps them out of that range.
const CLEARING_STEPS: u64 = 256;
const NEGLIGIBLE: f64 = 1e-24;

#[derive(Debug)]
pub(crate) struct AdamW {
    /// For each parameter, the running means of its gradient and of the gradient's square.
    pub moments: Vec<[Tensor; 2]>,
    pub steps: u64,
}

impl AdamW {
    pub fn new(parameters: &Parameters) -> Self {
        let moments = parameters.iter().map(|(_, tensor)| [tensor.zeros_like(), tensor.zeros_like()]).collect();
        Self { moments, steps: 0 }
    }

    /// Takes a step. The gradients are overwritten, as that saves allocating and filling a temporary.
    pub fn step(&mut self, parameters: &Parameters, gradients: Vec<Tensor>, rate: f64, weight_decay: f64) {
        let _no_grad = tch::no_grad_guard();
        self.steps += 1;
        let unbiased = |beta: f64| 1.0 - beta.powf(self.steps as f64);
        let step_size = rate * unbiased(BETA_2).sqrt() / unbiased(BETA_1);
        for (((_, parameter), [mean, square]), gradient) in parameters.iter().zip(&mut self.moments).zip(gradients) {
            let (mut parameter, scratch) = (parameter.shallow_clone(), gradient.contiguous());
            if parameter.dim() > 1 && self.steps.is_multiple_of(DECAY_STEPS) {
                parameter *= (1.0 - rate * weight_decay).powi(DECAY_STEPS as i32);
            }
            let floor = Tensor::full([1], EPSILON * EPSILON, (scratch.kind(), scratch.device()));
            let _ = mean.lerp_(&scratch, 1.0 - BETA_1);
            let _ = square.lerp_(&floor.addcmul_out(&scratch, &scratch, &scratch), 1.0 - BETA_2);
            let mut factor = square.rsqrt_out(&scratch);
            factor *= -step_size;
            let _ = parameter.addcmul_(mean, &factor);
            if self.steps.is_multiple_of(CLEARING_STEPS) {
                let _ = mean.masked_fill_(&mean.abs().lt(NEGLIGIBLE), 0.0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tch::nn::{self, OptimizerConfig};
    use tch::{Device, Kind};

    use super::*;

    #[test]
    fn steps_equal_libtorchs_own() {
        let mut parameters = Parameters::new(1, Device::Cpu);
        let ours = parameters.add("weight", &[4, 3], 0.0, 1.0);
        let store = nn::VarStore::new(Device::Cpu);
        let theirs = store.root().var_copy("weight", &ours);
        let mut reference = nn::adamw(BETA_1, BETA_2, 0.1).build(&store, 0.003).unwrap();
        let mut optimiser = AdamW::new(&parameters);
        for step in 0..48 {
            let slopes =
                (Tensor::arange(12, (Kind::Float, Device::Cpu)) * (1.0 + 0.02 * f64::from(step))).cos().view([4, 3]);
            let loss = |weight: &Tensor| (weight * &slopes).sum(Kind::Float);
            optimiser.step(&parameters, parameters.gradients(&loss(&ours)), 0.003, 0.1);
            reference.backward_step(&loss(&theirs));
        }
        // The decay alone moves a weight by about 0.014.
        assert!(ours.allclose(&theirs, 0.0, 5e-4, false));
    }
}
