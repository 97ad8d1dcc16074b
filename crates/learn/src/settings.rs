use garde::Validate;
use serde::{Deserialize, Serialize};

/// How the sparse network's gradients are computed. Both ways give the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Gradients {
    /// Our own kernels gather and scatter the rows, and libtorch does the rest.
    Fused,
    /// libtorch's autograd does everything, with the policy as a dense product. It is several times slower.
    Autograd,
}

/// How a network is trained.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate)]
#[non_exhaustive]
pub struct TrainingSettings {
    /// Positions in a step.
    #[garde(range(min = 1, max = 1_048_576))]
    pub batch_size: usize,
    /// Threads for the trainer. More pay only with larger batches.
    #[garde(range(min = 1, max = 1024))]
    pub threads: usize,
    /// AdamW's learning rate at its peak.
    #[garde(range(min = 0.0, max = 1.0))]
    pub learning_rate: f64,
    /// Steps over which the rate rises to its peak.
    #[garde(skip)]
    pub warmup_steps: u64,
    /// The share of the run after which the rate falls linearly.
    #[garde(range(min = 0.0, max = 1.0))]
    pub decay_start: f64,
    /// The rate at the end of the run, as a share of its peak.
    #[garde(range(min = 0.0, max = 1.0))]
    pub final_rate_share: f64,
    /// AdamW's decoupled weight decay.
    #[garde(range(min = 0.0, max = 1.0))]
    pub weight_decay: f64,
    /// The policy loss's weight beside the value loss's 1.
    #[garde(range(min = 0.0, max = 1000.0))]
    pub policy_weight: f64,
    /// How the sparse network's gradients are computed.
    #[garde(skip)]
    pub gradients: Gradients,
}

impl Default for TrainingSettings {
    fn default() -> Self {
        Self {
            batch_size: 1024,
            threads: 1,
            learning_rate: 0.003,
            warmup_steps: 20,
            decay_start: 0.3,
            final_rate_share: 0.03,
            weight_decay: 0.01,
            policy_weight: 0.08,
            gradients: Gradients::Fused,
        }
    }
}

impl TrainingSettings {
    /// The learning rate after `steps` steps, when `progress` of the run, from 0 to 1, is done.
    pub fn rate(&self, steps: u64, progress: f64) -> f64 {
        let warmed = ((steps + 1) as f64 / (self.warmup_steps as f64 + 1.0)).min(1.0);
        let past = progress.min(1.0) - self.decay_start;
        let fallen = if past > 0.0 { past / (1.0 - self.decay_start) } else { 0.0 };
        self.learning_rate * warmed * (1.0 - fallen * (1.0 - self.final_rate_share))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_rises_stays_and_falls() {
        let settings = TrainingSettings { learning_rate: 1.0, warmup_steps: 3, ..TrainingSettings::default() };
        let rates = [(0, 0.0), (9, 0.3), (9, 0.65), (9, 1.0), (9, 1.5)].map(|(steps, done)| settings.rate(steps, done));
        assert!(rates.iter().zip([0.25, 1.0, 0.515, 0.03, 0.03]).all(|(got, want)| (got - want).abs() < 1e-9));
    }
}
