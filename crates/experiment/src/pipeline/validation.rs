//! The losses of an exported network, as it plays, on games that were never trained on.

use lojfer_data::Sample;
use lojfer_eval::{Batch, EvalError, Model, Wanted, softmax};
use lojfer_learn::Losses;

/// Keeps the loss finite where rounding has made a probability 0.
const MIN_PROBABILITY: f32 = 1e-9;

fn cross_entropy(labels: &[f32], probabilities: &[f32]) -> f64 {
    let terms = labels.iter().zip(probabilities).filter(|(label, _)| **label > 0.0);
    terms.map(|(label, probability)| -f64::from(label * probability.max(MIN_PROBABILITY).ln())).sum()
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Validation {
    /// The mean cross-entropies.
    pub losses: Losses,
    /// The share of the moves played that the policy ranks first.
    pub accuracy: f64,
}

/// `None` without samples.
pub(super) fn validate(model: &dyn Model, samples: &[Sample]) -> Result<Option<Validation>, EvalError> {
    let mut evaluator = model.evaluator();
    let needs = evaluator.needs();
    let mut batch = Batch::new(needs);
    let mut total = Losses::default();
    let mut matched = 0_u32;
    for part in samples.chunks(needs.batch_size) {
        batch.clear();
        for sample in part {
            let line = if needs.history > 0 { sample.line(needs.history) } else { vec![sample.position()] };
            batch.push(&line, Wanted::Both);
        }
        evaluator.evaluate(&mut batch)?;
        for (index, sample) in part.iter().enumerate() {
            let [label, value] = [sample.value(), batch.value(index)].map(|wdl| [wdl.win, wdl.draw, wdl.loss]);
            total.value += cross_entropy(&label, &value);

            let (moves, logits) = batch.policy(index);
            let mut labels = vec![0.0; moves.len()];
            sample.fill_policy(moves, &mut labels);
            let mut priors = logits.to_vec();
            softmax(&mut priors, 1.0);
            total.policy += cross_entropy(&labels, &priors);
            let likeliest = moves.iter().zip(logits).max_by(|(_, a), (_, b)| a.total_cmp(b));
            matched += u32::from(likeliest.is_some_and(|(&mv, _)| mv == sample.played()));
        }
    }
    let count = samples.len() as f64;
    Ok((!samples.is_empty()).then(|| Validation { losses: total / count, accuracy: f64::from(matched) / count }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::testing::{plan, window};

    #[test]
    fn the_losses_in_play_are_libtorchs_on_the_averaged_weights() {
        let window = window(40);
        let samples = window.sample(300, u64::MAX);
        let loss = |keys| {
            let mut trainer = plan(&format!("{keys} warmup_steps=0 learning_rate=0.003")).trainer(1, 1).unwrap();
            for step in 0..40 {
                trainer.step(&window.sample(64, step), 0.5).unwrap();
            }
            let ours = validate(trainer.model().unwrap().as_ref(), &samples).unwrap().unwrap().losses;
            let theirs = trainer.losses(&samples).unwrap().unwrap();
            assert!((ours.value - theirs.value).abs() < 2e-3 && (ours.policy - theirs.policy).abs() < 2e-3);
            ours.value + ours.policy
        };
        // Otherwise the two would agree on the raw weights too.
        let [averaged, raw] = ["averaging_steps=100", "averaging_steps=0"].map(loss);
        assert!((averaged - raw).abs() > 5e-3, "{averaged} and {raw}");
    }
}
