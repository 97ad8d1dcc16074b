//! The learner takes steps, and copies its weights out when it is told to. It touches no file and plays no game.

use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, Sender};
use lojfer_eval::{NetworkFile, Tensors};
use lojfer_learn::{Learner, LossTerms, TrainingBatch};
use parking_lot::Mutex;

use super::intake::Generation;
use super::meter::{Bottleneck, Waits};
use super::signals::Signals;
use super::tally::MIN_SECONDS;
use crate::{Metrics, RunError};

/// Reading the losses waits for a device, so it is done no more often than this.
const LOSS_INTERVAL: Duration = Duration::from_millis(200);

/// A generation with the weights after its last step.
pub(super) struct TrainedGeneration {
    pub generation: Generation,
    pub network: NetworkFile,
    pub state: Tensors,
}

pub(super) enum Order {
    Step { batch: Receiver<TrainingBatch>, size: usize, rate: f64 },
    Publish,
    Close(Box<Generation>, Waits),
}

/// The learner's work in the generation under way, as far as its losses have been read.
#[derive(Clone, Default)]
pub(super) struct LearnerStats {
    steps: u64,
    losses: LossTerms,
    busy: Duration,
    /// Time spent waiting for a loader.
    starved: Duration,
}

impl LearnerStats {
    fn add_losses(&mut self, losses: LossTerms) {
        for (name, sum) in losses {
            *self.losses.entry(name).or_default() += sum;
        }
    }

    /// Fills in the learner's part of the row of a generation that has lasted `seconds`.
    pub fn describe(&self, row: &mut Metrics, seconds: f64) {
        if self.steps > 0 {
            row.losses = self.losses.iter().map(|(name, sum)| (name.clone(), sum / self.steps as f64)).collect();
        }
        row.value_loss = row.losses.get("value").copied();
        row.policy_loss = row.losses.get("policy").copied();
        row.trainer_busy = (self.busy.as_secs_f64() / seconds.max(MIN_SECONDS)).min(1.0);
    }
}

/// Carries out `orders` until they end, or until another stage has gone. `shown` is kept current for the display.
pub(super) fn run(
    learner: &mut dyn Learner,
    orders: &Receiver<Order>,
    to_publisher: &Sender<NetworkFile>,
    to_rater: &Sender<TrainedGeneration>,
    shown: &Mutex<LearnerStats>,
    signals: &Signals,
) -> Result<(), RunError> {
    let mut stats = LearnerStats::default();
    let mut losses_read = Instant::now();
    // After a setback, steps are left to be taken when the run is resumed.
    let mut missed_steps = 0;
    let mut missed_samples = 0;
    for order in orders {
        let mut began = Instant::now();
        match order {
            Order::Step { batch, size, rate } => {
                let Ok(batch) = batch.recv() else { break };
                stats.starved += began.elapsed();
                began = Instant::now();
                if missed_steps > 0 || signals.unless_set_back(learner.learn(&batch, rate))?.is_none() {
                    missed_steps += 1;
                    missed_samples += size as u64;
                    continue;
                }
                stats.steps += 1;
                if losses_read.elapsed() >= LOSS_INTERVAL {
                    stats.add_losses(learner.take_losses()?);
                    losses_read = Instant::now();
                    shown.lock().clone_from(&stats);
                }
            }
            Order::Publish => {
                if to_publisher.send(learner.export()?).is_err() {
                    break;
                }
            }
            Order::Close(mut generation, waits) => {
                stats.add_losses(learner.take_losses()?);
                generation.credit += missed_samples as f64;
                let row = &mut generation.progress.metrics;
                row.steps -= missed_steps;
                row.samples -= missed_samples;
                stats.describe(row, waits.seconds);
                row.limited_by = Some(Bottleneck::of(&waits, stats.busy, stats.starved).name().to_owned());
                stats = LearnerStats::default();
                shown.lock().clone_from(&stats);
                let trained =
                    TrainedGeneration { generation: *generation, network: learner.export()?, state: learner.state()? };
                if to_rater.send(trained).is_err() {
                    break;
                }
            }
        }
        stats.busy += began.elapsed();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crossbeam::channel::bounded;

    use super::*;
    use crate::pipeline::testing::{generation, plan, queue, signals, window};

    #[test]
    fn weights_are_copied_out_at_their_place_in_the_sequence_and_nobody_need_take_them_first() {
        let plan = plan("");
        let [mut learner, mut twin] = [1, 1].map(|seed| plan.trainer(1, seed).unwrap());
        let format = learner.batch_format();
        let batch = |seed| format.load(&window(4), 16, seed);
        let step = |seed| Order::Step { batch: queue([batch(seed)]), size: 16, rate: 0.01 };
        let close = |number| Order::Close(Box::new(generation(&plan, number)), Waits::default());
        let orders = queue([step(0), Order::Publish, step(1), close(1), step(2), close(2), step(3)]);
        let (to_publisher, published) = bounded(2);
        let (to_rater, trained) = bounded(2);
        run(&mut learner, &orders, &to_publisher, &to_rater, &Mutex::default(), &signals()).unwrap();

        let [(first, first_loss), (second, second_loss), (third, third_loss)] = [0, 1, 2].map(|seed| {
            twin.learn(&batch(seed), 0.01).unwrap();
            (twin.export().unwrap().to_bytes(), twin.take_losses().unwrap()["value"])
        });
        assert!(published.try_iter().map(|file| file.to_bytes()).eq([first]));
        for (weights, loss) in [(second, first_loss.midpoint(second_loss)), (third, third_loss)] {
            let TrainedGeneration { generation, network, .. } = trained.try_recv().unwrap();
            assert!(network.to_bytes() == weights);
            assert!((generation.progress.metrics.value_loss.unwrap() - loss).abs() < 1e-5);
        }
    }
}
