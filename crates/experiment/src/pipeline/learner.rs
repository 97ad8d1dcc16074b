//! The learner takes steps, and copies its weights out when it is told to. It touches no file and plays no game.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, Sender};
use lojfer_eval::{NetworkFile, Tensors};

use super::intake::Closed;
use super::limit::{Limit, Waits};
use super::signals::Signals;
use crate::learner::{Learner, Loaded, Terms};
use crate::{Metrics, Progress, RunError};

/// Reading the losses waits for a device, so it is done no more often than this.
const LOSS_INTERVAL: Duration = Duration::from_millis(200);

/// A generation on its way to disk. Each stage fills in its part of the row.
pub(super) struct Generation {
    pub progress: Progress,
    pub closed: Closed,
    pub waits: Waits,
}

/// A generation with the weights after its last step.
pub(super) struct Trained {
    pub generation: Generation,
    pub network: NetworkFile,
    pub state: Tensors,
}

pub(super) enum Order {
    Step { batch: Receiver<Loaded>, size: usize, rate: f64 },
    Publish,
    Close(Box<Generation>),
}

/// The learner's work in the generation under way, as far as its losses have been read.
#[derive(Clone, Default)]
pub(super) struct Learned {
    steps: u64,
    losses: Terms,
    busy: Duration,
    /// Time spent waiting for a loader.
    starved: Duration,
}

impl Learned {
    fn add(&mut self, losses: Terms) {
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
        row.trainer_busy = (self.busy.as_secs_f64() / seconds.max(1e-9)).min(1.0);
    }
}

/// The steps that were ordered and not taken, since the device ran out of memory.
#[derive(Default)]
struct Missed {
    steps: u64,
    samples: u64,
}

impl Missed {
    /// Leaves them to be taken when the run is resumed.
    fn refund(&self, generation: &mut Generation) {
        generation.progress.metrics.steps -= self.steps;
        generation.progress.metrics.samples -= self.samples;
        generation.closed.credit += self.samples as f64;
    }
}

/// Carries out `orders` until they end, or until another stage has gone. `shown` is kept current for the display.
pub(super) fn run(
    learner: &mut dyn Learner,
    orders: &Receiver<Order>,
    to_publisher: &Sender<NetworkFile>,
    to_rater: &Sender<Trained>,
    shown: &Mutex<Learned>,
    signals: &Signals,
) -> Result<(), RunError> {
    let show = |learned: &Learned| shown.lock().unwrap_or_else(PoisonError::into_inner).clone_from(learned);
    let mut learned = Learned::default();
    let mut losses_read = Instant::now();
    let mut missed = Missed::default();
    for order in orders {
        let mut began = Instant::now();
        match order {
            Order::Step { batch, size, rate } => {
                let Ok(batch) = batch.recv() else { break };
                learned.starved += began.elapsed();
                began = Instant::now();
                if missed.steps > 0 || signals.unless_full(learner.learn(batch, rate))?.is_none() {
                    missed.steps += 1;
                    missed.samples += size as u64;
                    continue;
                }
                learned.steps += 1;
                if losses_read.elapsed() >= LOSS_INTERVAL {
                    learned.add(learner.take_losses()?);
                    losses_read = Instant::now();
                    show(&learned);
                }
            }
            Order::Publish => {
                if to_publisher.send(learner.export()?).is_err() {
                    break;
                }
            }
            Order::Close(mut generation) => {
                learned.add(learner.take_losses()?);
                missed.refund(&mut generation);
                let Generation { progress: Progress { metrics: row, .. }, waits, .. } = &mut *generation;
                learned.describe(row, waits.seconds);
                row.limited_by = Some(Limit::of(waits, learned.busy, learned.starved).name().to_owned());
                learned = Learned::default();
                show(&learned);
                let trained = Trained { generation: *generation, network: learner.export()?, state: learner.state()? };
                if to_rater.send(trained).is_err() {
                    break;
                }
            }
        }
        learned.busy += began.elapsed();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crossbeam::channel::{bounded, unbounded};
    use lojfer_eval::sparse::InputSet;
    use lojfer_learn::BatchEncoder;
    use serde_json::json;

    use super::*;
    use crate::learner::Loading;
    use crate::pipeline::testing::{config, generation};

    /// Its weights are the rates of its steps, and a step's value loss is its rate.
    #[derive(Default)]
    struct Recorder {
        rates: Vec<f64>,
        unread: f64,
    }

    impl Learner for Recorder {
        fn loading(&self) -> Loading {
            Loading::Drawn
        }

        fn learn(&mut self, _: Loaded, rate: f64) -> Result<(), RunError> {
            self.rates.push(rate);
            self.unread += rate;
            Ok(())
        }

        fn take_losses(&mut self) -> Result<Terms, RunError> {
            Ok([("value".to_owned(), std::mem::take(&mut self.unread))].into())
        }

        fn export(&mut self) -> Result<NetworkFile, RunError> {
            Ok(NetworkFile { network: json!(self.rates), encoder: String::new(), tensors: Tensors::new() })
        }

        fn import(&mut self, _: &NetworkFile) -> Result<(), RunError> {
            unreachable!("only opening a run does this")
        }

        fn state(&mut self) -> Result<Tensors, RunError> {
            Ok(Tensors::new())
        }

        fn restore(&mut self, _: &Tensors, _: u64) -> Result<(), RunError> {
            unreachable!("only opening a run does this")
        }
    }

    #[test]
    fn weights_are_copied_out_at_their_place_in_the_sequence_and_nobody_need_take_them_first() {
        let config = config("");
        let step = |rate| {
            let (sender, batch) = bounded(1);
            let encoder = BatchEncoder::Lists { inputs: InputSet::Pieces, policy_share: 1.0 };
            sender.send(Loaded::Encoded(encoder.encode(&[]))).unwrap();
            Order::Step { batch, size: 0, rate }
        };
        let close = |number| Order::Close(Box::new(generation(&config, number)));
        let (to_learner, orders) = unbounded();
        for order in [step(1.0), Order::Publish, step(3.0), close(1), step(8.0), close(2), step(9.0)] {
            to_learner.send(order).unwrap();
        }
        drop(to_learner);
        let (to_publisher, published) = bounded(2);
        let (to_rater, trained) = bounded(2);
        let (mut observer, stop) = ((), false.into());
        let signals = Signals::new(&mut observer, &stop);
        run(&mut Recorder::default(), &orders, &to_publisher, &to_rater, &Mutex::default(), &signals).unwrap();

        assert_eq!(published.try_iter().map(|file| file.network).collect::<Vec<_>>(), [json!([1.0])]);
        let trained = trained.try_iter().map(|own| (own.network.network, own.generation.progress.metrics.value_loss));
        assert_eq!(trained.collect::<Vec<_>>(), [(json!([1.0, 3.0]), Some(2.0)), (json!([1.0, 3.0, 8.0]), Some(8.0))]);
    }
}
