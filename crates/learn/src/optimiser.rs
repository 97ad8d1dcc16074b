//! AdamW (Loshchilov and Hutter 2019), Muon (Jordan et al. 2024) and SGD in libtorch operations. tch's own cannot
//! save their state.
//!
//! A step's cost is its number of passes over the parameters. To save two, AdamW's ε is added as part of each
//! squared gradient, and the weight decay of several steps is applied at once.

use tch::{Device, Kind, Tensor};

use crate::{Optimiser, Parameters};

const BETA_1: f64 = 0.9;
const BETA_2: f64 = 0.999;
const EPSILON: f64 = 1e-8;
const DECAY_STEPS: u64 = 8;
/// The mean gradients of rarely used rows fade towards subnormal numbers, on which many processors crawl. Clearing those
/// below `NEGLIGIBLE` this often keeps them out of that range.
const CLEARING_STEPS: u64 = 256;
const NEGLIGIBLE: f64 = 1e-24;
/// The root mean square of a Muon step, in learning rates. It is about that of AdamW's, so that both can share a rate.
const MUON_STEP: f64 = 0.25;

/// The matrix with all its singular values brought near 1, by five Newton-Schulz steps.
fn orthogonalised(matrix: &Tensor) -> Tensor {
    const COEFFICIENTS: [f64; 3] = [3.4445, -4.775, 2.0315];
    let [linear, cubic, quintic] = COEFFICIENTS;
    (0..5).fold(matrix / (matrix.norm() + EPSILON * EPSILON), |matrix, _| {
        let gram = matrix.matmul(&matrix.tr());
        (gram.matmul(&gram) * quintic + gram * cubic).matmul(&matrix) + matrix * linear
    })
}

/// Tensors of one shape, cut along their first dimension so that a slice of each fits in a core's cache. Several
/// passes over the slices then cost little more than one. A GPU gets them whole.
fn slices<const N: usize>(tensors: [&Tensor; N]) -> impl Iterator<Item = [Tensor; N]> {
    const SLICE_FLOATS: usize = 1 << 15;
    let is_cut = tensors[0].device() == Device::Cpu && tensors[0].numel() > SLICE_FLOATS;
    let count = tensors[0].numel().div_ceil(SLICE_FLOATS) as i64;
    let parts = tensors.map(|tensor| if is_cut { tensor.chunk(count, 0) } else { vec![tensor.shallow_clone()] });
    (0..parts[0].len()).map(move |index| parts.each_ref().map(|parts| parts[index].shallow_clone()))
}

#[derive(Debug)]
pub(crate) struct OptimiserState {
    kind: Optimiser,
    /// For each parameter, the running mean of its gradient; under SGD, the momentum.
    means: Vec<Tensor>,
    /// The running means of the gradients' squares; none under SGD.
    squares: Vec<Tensor>,
    pub steps: u64,
}

impl OptimiserState {
    pub fn new(kind: Optimiser, parameters: &Parameters) -> Self {
        let zeros = || parameters.iter().map(|(_, tensor)| tensor.zeros_like());
        Self { kind, means: zeros().collect(), squares: zeros().filter(|_| kind != Optimiser::Sgd).collect(), steps: 0 }
    }

    /// The tensors to save.
    pub fn named<'a>(&'a self, parameters: &Parameters) -> Vec<(String, &'a Tensor)> {
        let means = if self.kind == Optimiser::Sgd { "sgd.momentum" } else { "adamw.mean" };
        let named = |(prefix, tensors): (&'static str, &'a Vec<Tensor>)| {
            parameters.iter().zip(tensors).map(move |((name, _), tensor)| (format!("{prefix}.{name}"), tensor))
        };
        [(means, &self.means), ("adamw.square", &self.squares)].into_iter().flat_map(named).collect()
    }

    /// Takes a step. The gradients are overwritten, as that saves allocating and filling a temporary.
    pub fn step(&mut self, parameters: &Parameters, gradients: Vec<Tensor>, rate: f64, weight_decay: f64) {
        let _no_grad = tch::no_grad_guard();
        self.steps += 1;
        let unbiased = |beta: f64| 1.0 - beta.powf(self.steps as f64);
        let step_size = rate * unbiased(BETA_2).sqrt() / unbiased(BETA_1);
        let floor = Tensor::full([1], EPSILON * EPSILON, (Kind::Float, parameters.device()));
        for (index, ((_, parameter), gradient)) in parameters.iter().zip(gradients).enumerate() {
            let (mut parameter, scratch, mean) =
                (parameter.shallow_clone(), gradient.contiguous(), &mut self.means[index]);
            let decay = if parameter.dim() > 1 { weight_decay } else { 0.0 };
            if let Some(square) = self.squares.get_mut(index) {
                if decay > 0.0 && self.steps.is_multiple_of(DECAY_STEPS) {
                    parameter *= (1.0 - rate * decay).powi(DECAY_STEPS as i32);
                }
                if self.kind == Optimiser::Muon && parameter.dim() == 4 {
                    let ahead = mean.lerp_(&scratch, 1.0 - BETA_1).lerp(&scratch, 1.0 - BETA_1).flatten(1, 3);
                    let size = MUON_STEP * (ahead.size().into_iter().max().unwrap_or(1) as f64).sqrt();
                    parameter -= orthogonalised(&ahead).view_as(&scratch) * (rate * size);
                } else {
                    for [mut parameter, scratch, mut mean, mut square] in slices([&parameter, &scratch, mean, square]) {
                        let _ = mean.lerp_(&scratch, 1.0 - BETA_1);
                        let _ = square.lerp_(&floor.addcmul_out(&scratch, &scratch, &scratch), 1.0 - BETA_2);
                        let mut factor = square.rsqrt_out(&scratch);
                        factor *= -step_size;
                        let _ = parameter.addcmul_(&mean, &factor);
                    }
                }
            } else {
                *mean *= BETA_1;
                *mean += scratch + &parameter * decay;
                parameter -= &*mean * rate;
            }
            if self.steps.is_multiple_of(CLEARING_STEPS) {
                let _ = mean.masked_fill_(&mean.abs().lt(NEGLIGIBLE), 0.0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tch::nn::{self, OptimizerConfig};

    use super::*;

    #[test]
    fn orthogonalising_evens_out_the_singular_values_and_keeps_the_direction() {
        let scales = Tensor::from_slice(&[1.0_f32, 0.3, 0.1, 0.03]).unsqueeze(1);
        let matrix = Parameters::new(1, Device::Cpu).add("weight", &[4, 30], 0.0, 1e-3).detach() * scales;
        let even = orthogonalised(&matrix);
        let values = Vec::<f32>::try_from(even.svd(true, false).1).unwrap();
        assert!(values.iter().all(|value| (0.6..1.3).contains(value)), "{values:?}");
        assert!((even * matrix).sum_dim_intlist(1, false, None).min().double_value(&[]) > 0.0);
    }

    #[test]
    fn steps_equal_libtorchs_own() {
        for kind in [Optimiser::AdamW, Optimiser::Sgd] {
            let mut parameters = Parameters::new(1, Device::Cpu);
            let ours = parameters.add("weight", &[4, 3], 0.0, 1.0);
            let store = nn::VarStore::new(Device::Cpu);
            let theirs = store.root().var_copy("weight", &ours);
            let mut reference = match kind {
                Optimiser::AdamW => nn::adamw(BETA_1, BETA_2, 0.1).build(&store, 0.003).unwrap(),
                _ => nn::sgd(BETA_1, 0.0, 0.1, false).build(&store, 0.003).unwrap(),
            };
            let mut optimiser = OptimiserState::new(kind, &parameters);
            for step in 0..48 {
                let angles = Tensor::arange(12, (Kind::Float, Device::Cpu)) * (1.0 + 0.02 * f64::from(step));
                let loss = |weight: &Tensor| (weight * angles.cos().view([4, 3])).sum(Kind::Float);
                optimiser.step(&parameters, parameters.gradients(&loss(&ours)), 0.003, 0.1);
                reference.backward_step(&loss(&theirs));
            }
            // The decay alone moves a weight by about 0.014.
            assert!(ours.allclose(&theirs, 0.0, 5e-4, false), "{kind:?}");
        }
    }
}
