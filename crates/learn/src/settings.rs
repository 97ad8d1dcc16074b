//! The `[training]` of a config, and the schedules of the learning rate and the batch size.

use garde::Validate;
use lojfer_eval::Precision;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use crate::Heads;

/// How the sparse network's gradients are computed. Both ways give the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Gradients {
    /// On a CPU our own kernels compute them. A GPU uses autograd.
    Fused,
    /// libtorch's autograd does everything, with the policy as a dense product. On a CPU it is several times slower.
    Autograd,
}

/// The rule that turns gradients into steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Optimiser {
    /// Adam with decoupled weight decay.
    AdamW,
    /// Muon for the convolutions, whose steps it orthogonalises, and AdamW for the rest.
    Muon,
    /// Plain steps with a momentum of 0.9, and weight decay added to the gradient.
    Sgd,
}

/// How the learning rate falls over a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Schedule {
    /// In a line, from `decay_start` to the end.
    Linear,
    /// In three equal ratios, after 1/7, 3/7 and 5/7 of the run, as AlphaZero's did.
    Steps,
}

/// How a network is trained.
#[derive(Clone, Debug, SmartDefault, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[garde(allow_unvalidated)]
pub struct TrainingSettings {
    /// Positions in a step. A deep run on a GPU chooses it by a trial.
    #[garde(range(min = 1, max = 1_048_576))]
    #[default(2048)]
    pub batch_size: usize,
    /// The size of the first 12,000 batches. They then double, and again whenever the samples have quadrupled, up to
    /// `batch_size`. 0 means no growth.
    #[garde(range(max = 1_048_576))]
    pub first_batch_size: usize,
    /// Threads that share each step. 0 means as many as suit `run.cores`, or one outside a run.
    #[garde(range(max = 1024))]
    pub threads: usize,
    /// The optimiser.
    #[default(Optimiser::AdamW)]
    pub optimiser: Optimiser,
    /// The learning rate at its peak.
    #[garde(range(min = 0.0, max = 1.0))]
    #[default(0.002)]
    pub learning_rate: f64,
    /// Steps over which the rate rises to its peak, unless a fifth of the run or of its pretraining is over sooner.
    /// A run whose `batch_size` is set takes 2000.
    #[default(300)]
    pub warmup_steps: u64,
    /// How the rate falls.
    #[default(Schedule::Linear)]
    pub schedule: Schedule,
    /// The share of the run after which the rate falls linearly.
    #[garde(range(min = 0.0, max = 1.0))]
    #[default(0.3)]
    pub decay_start: f64,
    /// The rate at the end of the run, as a share of its peak.
    #[garde(range(min = 0.0, max = 1.0))]
    #[default(0.03)]
    pub final_rate_share: f64,
    /// The weight decay.
    #[garde(range(min = 0.0, max = 1.0))]
    #[default(0.2)]
    pub weight_decay: f64,
    /// The policy loss's weight beside the value loss's 1.
    #[garde(range(min = 0.0, max = 1000.0))]
    #[default(0.04)]
    pub policy_weight: f64,
    /// The share of each batch from which the sparse network learns its policy.
    #[garde(range(min = 0.01, max = 1.0))]
    #[default(1.0)]
    pub policy_share: f64,
    /// The weight in the sparse network's value loss of a position in check, or whose move captures or promotes.
    #[garde(range(min = 0.01, max = 1.0))]
    #[default(0.15)]
    pub tactical_weight: f32,
    /// How the sparse network's gradients are computed.
    #[default(Gradients::Fused)]
    pub gradients: Gradients,
    /// Networks are exported as a moving average over about this many steps. 0 means no averaging.
    pub averaging_steps: u64,
    /// Where the network is trained: `cpu`, `cuda:N`, `mps` or `auto`. For the sparse network, `auto` takes a GPU only
    /// if a short trial shows that it helps.
    #[default("auto")]
    pub device: String,
    /// The floats that activations are in, for a deep network or on a GPU. Weights are always in 32 bits.
    #[garde(custom(can_train_in))]
    #[default(Precision::Auto)]
    pub precision: Precision,
    /// The weight of a deep network's loss on the opponent's reply.
    #[garde(range(min = 0.0, max = 1000.0))]
    #[default(0.02)]
    pub reply_weight: f64,
    /// The weight of its loss on the softened policy.
    #[garde(range(min = 0.0, max = 1000.0))]
    #[default(0.1)]
    pub soft_policy_weight: f64,
    /// The weight of its loss on the moves left.
    #[garde(range(min = 0.0, max = 1000.0))]
    #[default(0.02)]
    pub moves_left_weight: f64,
    /// Further outputs of the sparse network, which learn a Python target's labels of the same names, as in
    /// `captures: mse; king: cross-entropy(size=64, weight=0.1)`.
    pub auxiliary_heads: Heads,
    /// For the sparse network or a module, a Python function such as `my_net:my_loss` that returns the loss's named
    /// terms. Empty means the cross-entropies of value and policy.
    pub loss: String,
    /// A subclass of `lojfer.nn.Sparse` with further parameters, as `idea:Mine`, which learns in the sparse network's
    /// place. Empty means none.
    pub model: String,
}

fn can_train_in(precision: &Precision, (): &()) -> garde::Result {
    if *precision == Precision::Fp16 { Err(garde::Error::new("too narrow for gradients; use bf16")) } else { Ok(()) }
}

/// As a share of a run or of its pretraining, so that a short one still learns.
const LONGEST_WARMUP: f64 = 0.2;
/// The steps at `first_batch_size`.
const FIRST_BATCH_STEPS: u64 = 12_000;
/// Early on the average reaches back over only this share of the steps, so that the random start soon fades.
const EARLY_HORIZON_SHARE: f64 = 0.25;

impl TrainingSettings {
    /// The size of a run's next batch, after it has trained on `samples`.
    pub fn batch_size_after(&self, samples: u64) -> usize {
        if self.first_batch_size == 0 {
            return self.batch_size;
        }
        let rounds = samples / (FIRST_BATCH_STEPS * self.first_batch_size as u64);
        let doublings = rounds.checked_ilog(4).map_or(0, |quadruplings| quadruplings + 1);
        (self.first_batch_size << doublings).min(self.batch_size)
    }

    /// The share that the weights after `steps` steps take in their moving average.
    pub fn averaging_share(&self, steps: u64) -> f64 {
        let early_horizon = steps as f64 * EARLY_HORIZON_SHARE;
        early_horizon.min(self.averaging_steps as f64).max(1.0).recip()
    }

    /// The learning rate after `steps` steps, when `progress` of the run, from 0 to 1, is done.
    /// `pretrained` is how far its supervised start has come.
    pub fn rate_with_pretraining(&self, steps: u64, progress: f64, pretrained: f64) -> f64 {
        let by_steps = (steps + 1) as f64 / (self.warmup_steps as f64 + 1.0);
        let warmup_share = by_steps.max(progress.max(pretrained) / LONGEST_WARMUP).min(1.0);
        if self.schedule == Schedule::Steps {
            let drops = [1.0, 3.0, 5.0].iter().filter(|&&sevenths| 7.0 * progress >= sevenths).count();
            return self.learning_rate * warmup_share * self.final_rate_share.powf(drops as f64 / 3.0);
        }
        let past_decay_start = progress.min(1.0) - self.decay_start;
        let decay_progress = if past_decay_start > 0.0 { past_decay_start / (1.0 - self.decay_start) } else { 0.0 };
        self.learning_rate * warmup_share * (1.0 - decay_progress * (1.0 - self.final_rate_share))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stepped_rate_drops_three_times() {
        let settings = TrainingSettings {
            learning_rate: 0.2,
            schedule: Schedule::Steps,
            final_rate_share: 0.001,
            warmup_steps: 0,
            ..Default::default()
        };
        let rates = [0.1, 0.2, 0.5, 0.9].map(|done| settings.rate_with_pretraining(99, done, 0.0));
        assert!(rates.iter().zip([0.2, 0.02, 0.002, 0.0002]).all(|(got, want)| (got - want).abs() < 1e-9));
    }

    #[test]
    fn the_batch_doubles_as_the_samples_quadruple() {
        let settings = TrainingSettings { first_batch_size: 100, batch_size: 700, ..TrainingSettings::default() };
        let samples = [0, 1_199_999, 1_200_000, 4_799_999, 4_800_000, 19_200_000, u64::MAX];
        assert_eq!(samples.map(|samples| settings.batch_size_after(samples)), [100, 100, 200, 200, 400, 700, 700]);
    }

    #[test]
    fn the_rate_rises_stays_and_falls() {
        let settings = TrainingSettings { learning_rate: 1.0, warmup_steps: 3, ..TrainingSettings::default() };
        let rates = [(0, 0.0), (9, 0.3), (9, 0.65), (9, 1.0), (9, 1.5)]
            .map(|(steps, done)| settings.rate_with_pretraining(steps, done, 0.0));
        assert!(rates.iter().zip([0.25, 1.0, 0.515, 0.03, 0.03]).all(|(got, want)| (got - want).abs() < 1e-9));
        assert_eq!(settings.rate_with_pretraining(0, 0.1, 0.0), 0.5, "a short run cuts the warm-up short");
        assert_eq!(settings.rate_with_pretraining(0, 0.0, 0.1), 0.5, "as does a short pretraining");
    }
}
