//! A deep network as a device for batched search.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lojfer_eval::batching::{Answers, Device, Service};
use lojfer_eval::planes::Packed;
use lojfer_eval::{EvalError, Frame, NetworkFile, Placement, Wdl};
use lojfer_rules::Position;
use tch::{Kind, Tensor};

use super::network::Network;
use super::shape::DeepShape;
use crate::LearnError;
use crate::device::{self, use_threads};

/// Batches of the last weights may still be queued when the first of the new ones comes.
const NETWORKS_KEPT: usize = 2;

struct TorchDevice {
    shape: DeepShape,
    device: tch::Device,
    kind: Kind,
    batch_size: usize,
    loaded: Vec<(Arc<NetworkFile>, Network)>,
}

fn devices(shape: DeepShape, placement: &Placement) -> Result<Vec<TorchDevice>, LearnError> {
    device::keep_freed_memory();
    let each = |device| TorchDevice {
        shape,
        device,
        kind: device::kind(placement.precision, device, false),
        batch_size: placement.batch_size,
        loaded: Vec::new(),
    };
    Ok(device::for_inference(placement)?.into_iter().map(each).collect())
}

pub(crate) fn start_service(shape: DeepShape, placement: &Placement) -> Result<Arc<Service>, LearnError> {
    let devices = devices(shape, placement)?.into_iter().map(|device| Box::new(device) as _).collect();
    Service::start(devices, shape.encoding().encoder(), placement).map_err(|error| LearnError::Torch(error.0))
}

/// Rounds up to one of a few sizes, four for each doubling, since libtorch plans its kernels anew for each shape.
fn padded(count: usize) -> usize {
    count.next_multiple_of((count.next_power_of_two() / 8).max(4))
}

/// The rows and outputs of a batch's legal moves.
fn move_indices(inputs: &Packed, device: tch::Device) -> [Tensor; 2] {
    let rows = inputs.move_counts.iter().zip(0..).flat_map(|(&count, row)| std::iter::repeat_n(row, count));
    let indices: [Vec<i64>; 2] = [rows.collect(), inputs.moves.iter().map(|&output| output.into()).collect()];
    indices.map(|indices| Tensor::from_slice(&indices).to(device))
}

impl TorchDevice {
    fn network(&mut self, weights: &Arc<NetworkFile>) -> Result<&Network, EvalError> {
        if self.loaded.is_empty() {
            use_threads(1);
        }
        let known = self.loaded.iter().position(|loaded| Arc::ptr_eq(&loaded.0, weights));
        let entry = match known {
            Some(index) => self.loaded.remove(index),
            None => (
                Arc::clone(weights),
                Network::load(weights, self.shape, self.device, self.kind)
                    .map_err(|error| EvalError(error.to_string()))?,
            ),
        };
        self.loaded.insert(0, entry);
        self.loaded.truncate(NETWORKS_KEPT);
        Ok(&self.loaded[0].1)
    }
}

impl Device for TorchDevice {
    fn evaluate(
        &mut self,
        weights: &Arc<NetworkFile>,
        inputs: &Packed,
        answers: &mut Answers,
    ) -> Result<(), EvalError> {
        let (_no_grad, count) = (tch::no_grad_guard(), inputs.move_counts.len());
        let size = if count == self.batch_size { count } else { padded(count) };
        let network = self.network(weights)?;
        let [rows, outputs] = move_indices(inputs, network.device);
        let tokens = network.tokens(&network.expand(&inputs.bits, &inputs.constants, size), false);
        let values = network.value.forward(&tokens).narrow(0, 0, count as i64).narrow(1, 0, 3).flatten(0, 1);

        // One copy back from the device, of the values and the legal moves' logits alone.
        let results = Tensor::cat(&[network.policy.forward(&tokens, &rows, &outputs, false), values], 0);
        answers.logits.resize(results.numel(), 0.0);
        results.copy_data(&mut answers.logits, results.numel());
        let values = &answers.logits[inputs.moves.len()..];
        if !values.iter().all(|logit| logit.is_finite()) {
            return Err(EvalError(
                "the network gave a value that is not finite; if it runs in fp16, try bf16 or f32".to_owned(),
            ));
        }
        answers.values.extend(values.as_chunks().0.iter().map(|&logits| Wdl::from_logits(logits)));
        answers.logits.truncate(inputs.moves.len());
        Ok(())
    }
}

/// Positions a second through trunk and heads on all the placement's devices, with inputs that are already there.
pub(crate) fn forward_rate(
    file: NetworkFile,
    shape: DeepShape,
    placement: &Placement,
    time: Duration,
) -> Result<f64, LearnError> {
    let (weights, encoder, start) = (Arc::new(file), shape.encoding().encoder(), [Position::default()]);
    let (mut inputs, frames): (_, Vec<_>) = (Packed::default(), Frame::of(&start, encoder.history()).collect());
    (0..placement.batch_size).for_each(|_| inputs.push(encoder, &frames, &start[0].legal_moves()));
    let measure = |mut device: TorchDevice| {
        let (_no_grad, network) = (tch::no_grad_guard(), device.network(&weights)?);
        let (planes, [rows, outputs]) = (
            network.expand(&inputs.bits, &inputs.constants, placement.batch_size),
            move_indices(&inputs, network.device),
        );
        let pass = || {
            let tokens = network.tokens(&planes, false);
            // Reading a number waits for the device.
            network.policy.forward(&tokens, &rows, &outputs, false).double_value(&[0])
                + network.value.forward(&tokens).double_value(&[0, 0])
        };
        pass();
        let began = Instant::now();
        let passes = std::iter::repeat_with(pass).take_while(|_| began.elapsed() < time).count() + 1;
        Ok((passes * placement.batch_size) as f64 / began.elapsed().as_secs_f64())
    };
    let devices = devices(shape, placement)?;
    let rates: Result<f64, EvalError> = std::thread::scope(|scope| {
        let threads: Vec<_> = devices.into_iter().map(|device| scope.spawn(|| measure(device))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).sum()
    });
    rates.map_err(|error| LearnError::Torch(error.0))
}
