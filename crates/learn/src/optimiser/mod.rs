//! AdamW (Loshchilov and Hutter 2019), Muon (Jordan et al. 2024) and SGD in libtorch operations. tch's own cannot
//! save their state.

mod fused;

use fused::Operands;
use tch::Tensor;

use crate::device::{Device, FastPaths};
use crate::team::Team;
use crate::{Optimiser, Parameters};

const BETA_1: f64 = 0.9;
const BETA_2: f64 = 0.999;
const EPSILON: f64 = 1e-8;
/// The running means of rarely used rows fade towards subnormal numbers, on which many processors crawl. Clearing those
/// below `NEGLIGIBLE` this often keeps them out of that range.
const CLEARING_STEPS: u64 = 256;
const NEGLIGIBLE: f64 = 1e-24;
/// The root mean square of a Muon step, in learning rates. It is about that of AdamW's, so that both can share a rate.
const MUON_STEP: f64 = 0.25;
const NEWTON_SCHULZ_STEPS: usize = 5;

/// The matrix with all its singular values brought near 1, by the Newton-Schulz iteration.
fn orthogonalised(matrix: &Tensor) -> Tensor {
    const COEFFICIENTS: [f64; 3] = [3.4445, -4.775, 2.0315];
    let [linear, cubic, quintic] = COEFFICIENTS;
    let mut matrix = matrix / (matrix.norm() + EPSILON * EPSILON);
    for _ in 0..NEWTON_SCHULZ_STEPS {
        let gram = matrix.matmul(&matrix.tr());
        matrix = (gram.matmul(&gram) * quintic + gram * cubic).matmul(&matrix) + matrix * linear;
    }
    matrix
}

#[derive(Debug)]
pub(crate) struct OptimiserState {
    kind: Optimiser,
    device: Device,
    /// For each parameter, the running mean of its gradient; under SGD, the momentum.
    means: Vec<Tensor>,
    /// The running means of the gradients' squares; none under SGD.
    squares: Vec<Tensor>,
    pub steps: u64,
}

impl OptimiserState {
    pub fn new(kind: Optimiser, parameters: &Parameters, device: Device) -> Self {
        let zeros = || parameters.iter().map(|(_, tensor)| tensor.zeros_like());
        let squares = if kind == Optimiser::Sgd { Vec::new() } else { zeros().collect() };
        Self { kind, device, means: zeros().collect(), squares, steps: 0 }
    }

    /// The tensors to save.
    pub fn named<'a>(&'a self, parameters: &Parameters) -> Vec<(String, &'a Tensor)> {
        let means = if self.kind == Optimiser::Sgd { "sgd.momentum" } else { "adamw.mean" };
        let named = |(prefix, tensors): (&'static str, &'a Vec<Tensor>)| {
            parameters.iter().zip(tensors).map(move |((name, _), tensor)| (format!("{prefix}.{name}"), tensor))
        };
        [(means, &self.means), ("adamw.square", &self.squares)].into_iter().flat_map(named).collect()
    }

    pub fn step(&mut self, parameters: &Parameters, gradients: Vec<Tensor>, rate: f64, weight_decay: f64, team: &Team) {
        let _no_grad = tch::no_grad_guard();
        self.steps += 1;
        let mut decaying = Vec::new();
        let mut not_decaying = Vec::new();
        for (index, ((_, parameter), gradient)) in parameters.iter().zip(gradients).enumerate() {
            let mut parameter = parameter.shallow_clone();
            let gradient = gradient.contiguous();
            let mean = &mut self.means[index];
            let (decay, group) =
                if parameter.dim() > 1 { (weight_decay, &mut decaying) } else { (0.0, &mut not_decaying) };
            match self.kind {
                Optimiser::Sgd => {
                    *mean *= BETA_1;
                    *mean += gradient + &parameter * decay;
                    parameter -= &*mean * rate;
                }
                Optimiser::Muon if parameter.dim() == 4 => {
                    let nesterov = mean.lerp_(&gradient, 1.0 - BETA_1).lerp(&gradient, 1.0 - BETA_1).flatten(1, 3);
                    let size = MUON_STEP * (nesterov.size().into_iter().max().unwrap_or(1) as f64).sqrt();
                    parameter *= 1.0 - rate * decay;
                    parameter -= orthogonalised(&nesterov).view_as(&gradient) * (rate * size);
                }
                _ if self.device.uses(FastPaths::FUSED_OPTIMISER) => {
                    let gradient = self.device.result_of(FastPaths::FUSED_OPTIMISER, gradient);
                    group.push(Operands::new([&parameter, &gradient, mean, &self.squares[index]]));
                }
                _ => {
                    let correction = |beta: f64| 1.0 - beta.powf(self.steps as f64);
                    let mean = mean.lerp_(&gradient, 1.0 - BETA_1) / correction(BETA_1);
                    let square = self.squares[index].lerp_(&gradient.square(), 1.0 - BETA_2) / correction(BETA_2);
                    parameter *= 1.0 - rate * decay;
                    parameter -= mean / (square.sqrt() + EPSILON) * rate;
                }
            }
        }
        let parts = |group: &[Operands], member| -> Vec<Operands> {
            group.iter().filter_map(|whole| whole.part(member, team.size())).collect()
        };
        let steps = self.steps;
        team.share(0..team.size(), |member| {
            let _no_grad = tch::no_grad_guard();
            fused::adamw(&parts(&decaying, member), steps, rate, weight_decay);
            fused::adamw(&parts(&not_decaying, member), steps, rate, 0.0);
        });
        if self.steps.is_multiple_of(CLEARING_STEPS) {
            for mean in self.means.iter_mut().chain(&mut self.squares) {
                let _ = mean.masked_fill_(&mean.abs().lt(NEGLIGIBLE), 0.0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tch::nn::{self, OptimizerConfig};
    use tch::{Device::Cpu, Kind};

    use super::*;
    use crate::device::Hardware;

    fn state(kind: Optimiser, parameters: &Parameters) -> OptimiserState {
        OptimiserState::new(kind, parameters, Device::on(Hardware::Cpu))
    }

    #[test]
    fn orthogonalising_evens_out_the_singular_values_and_keeps_the_direction() {
        let scales = Tensor::from_slice(&[1.0_f32, 0.3, 0.1, 0.03]).unsqueeze(1);
        let matrix = Parameters::new(1, Cpu).add("weight", &[4, 30], 0.0, 1e-3).detach() * scales;
        let even = orthogonalised(&matrix);
        let values = Vec::<f32>::try_from(even.svd(true, false).1).unwrap();
        assert!(values.iter().all(|value| (0.6..1.3).contains(value)), "{values:?}");
        assert!((even * matrix).sum_dim_intlist(1, false, None).min().double_value(&[]) > 0.0);
    }

    #[test]
    fn steps_equal_libtorchs_own() {
        for kind in [Optimiser::AdamW, Optimiser::Sgd] {
            let mut parameters = Parameters::new(1, Cpu);
            let ours = parameters.add("weight", &[4, 3], 0.0, 1.0);
            let store = nn::VarStore::new(Cpu);
            let theirs = store.root().var_copy("weight", &ours);
            let mut reference = match kind {
                Optimiser::AdamW => nn::adamw(BETA_1, BETA_2, 0.1).build(&store, 0.003).unwrap(),
                _ => nn::sgd(BETA_1, 0.0, 0.1, false).build(&store, 0.003).unwrap(),
            };
            let mut optimiser = state(kind, &parameters);
            for step in 0..48 {
                let angles = Tensor::arange(12, (Kind::Float, Cpu)) * (1.0 + 0.02 * f64::from(step));
                let loss = |weight: &Tensor| (weight * angles.cos().view([4, 3])).sum(Kind::Float);
                optimiser.step(&parameters, parameters.gradients(&loss(&ours)), 0.003, 0.1, &Team::default());
                reference.backward_step(&loss(&theirs));
            }
            // The decay alone moves a weight by about 0.014.
            assert!(ours.allclose(&theirs, 0.0, 1e-5, false), "{kind:?}");
        }
    }

    /// tests/python/test_optimisers.py takes the same steps with a module's optimisers.
    #[test]
    fn steps_equal_those_of_a_module() {
        let expected: serde_json::Value =
            serde_json::from_str(include_str!("../../../../tests/support/optimiser_steps.json")).unwrap();
        for (name, kind) in [("adamw", Optimiser::AdamW), ("muon", Optimiser::Muon), ("sgd", Optimiser::Sgd)] {
            let mut parameters = Parameters::new(1, Cpu);
            let weight = parameters.add("weight", &[2, 3, 1, 1], 1.0, 0.0);
            let mut optimiser = state(kind, &parameters);
            for step in 1..=5 {
                let gradient = (Tensor::arange(6, (Kind::Float, Cpu)) * step).cos().view_as(&weight);
                optimiser.step(&parameters, vec![gradient], 0.1, 0.1, &Team::default());
            }
            let expected: Vec<f32> = serde_json::from_value(expected[name].clone()).unwrap();
            assert!(weight.view(-1).allclose(&Tensor::from_slice(&expected), 0.0, 1e-5, false), "{name}");
        }
    }

    #[test]
    fn matrices_decay_and_biases_do_not() {
        for kind in [Optimiser::AdamW, Optimiser::Muon, Optimiser::Sgd] {
            let mut parameters = Parameters::new(1, Cpu);
            let shapes = [&[3][..], &[3, 5], &[3, 5, 1, 1]];
            let tensors = shapes.map(|shape| parameters.add(&format!("{shape:?}"), shape, 1.0, 0.0));
            let gradients = tensors.iter().map(Tensor::zeros_like).collect();
            state(kind, &parameters).step(&parameters, gradients, 0.5, 0.5, &Team::default());
            assert_eq!(tensors.map(|tensor| tensor.mean(None).double_value(&[])), [1.0, 0.75, 0.75], "{kind:?}");
        }
    }

    #[test]
    #[should_panic(expected = "a gradient is unlike its parameter")]
    fn a_short_gradient_never_reaches_the_kernel() {
        let mut parameters = Parameters::new(1, Cpu);
        let short = parameters.add("weight", &[64, 64], 0.0, 1.0).get(0).zeros_like();
        state(Optimiser::AdamW, &parameters).step(&parameters, vec![short], 0.1, 0.0, &Team::default());
    }
}
