//! The sparse network in operations that libtorch has on every device. Only indices and labels are sent there.
//!
//! A GPU trains so. On a CPU it is the plain reference for the fused step.

use lojfer_data::{Lists, SparseBatch};
use tch::{Kind, Tensor};

use super::Sparse;
use crate::device::{Device, FastPaths};
use crate::loss::MASKED;

/// Rows are padded to a multiple of this, so that libtorch sees few shapes.
const PADDING: usize = 16;
/// Tensor cores need a matrix's sides to be multiples of this.
const ALIGNMENT: usize = 8;

/// How lists of different lengths, stored end to end, become the rows of a matrix.
struct Rows {
    /// For each cell, its item. Padding takes the first.
    items: Tensor,
    is_padding: Tensor,
}

impl Rows {
    fn upload<T>(lists: &Lists<T>, device: Device) -> Self {
        let width = lists.longest().max(1).next_multiple_of(PADDING) as i64;
        let count = lists.bounds().len() as i64 - 1;
        let bounds = upload_bounds(lists, device).unsqueeze(1);
        let items = bounds.narrow(0, 0, count) + Tensor::arange(width, (Kind::Int64, device.torch()));
        let is_padding = items.ge_tensor(&bounds.narrow(0, 1, count));
        Self { items: items.masked_fill(&is_padding, 0), is_padding }
    }

    fn arrange(&self, items: &Tensor) -> Tensor {
        items.index_select(0, &self.items.view(-1)).view_as(&self.items)
    }
}

/// Where each list begins, and where the last one ends.
fn upload_bounds<T>(lists: &Lists<T>, device: Device) -> Tensor {
    let bounds: Vec<i64> = lists.bounds().iter().map(|&bound| bound.into()).collect();
    device.upload(&bounds)
}

fn upload_indices(indices: &[u16], device: Device) -> Tensor {
    // libtorch has few operations for unsigned numbers, and every index fits a signed one.
    device.upload::<i16>(bytemuck::cast_slice(indices)).to_kind(Kind::Int64)
}

/// What the network makes of a batch.
pub(super) struct Forward {
    /// The clipped trunk, a row for each sample.
    pub trunk: Tensor,
    /// The legal moves' logits, padded with [`MASKED`].
    pub logits: Tensor,
    moves: Rows,
}

impl Sparse {
    pub(super) fn forward(&self, batch: &SparseBatch) -> Forward {
        let device = self.device;
        let sums = if device.is_gpu() { self.sums_by_product(batch) } else { self.sums_by_lookup(batch) };
        let trunk = (sums + &self.trunk_bias).clamp(0.0, 1.0);

        let moves = Rows::upload(&batch.moves, device);
        let features = upload_indices(batch.moves.items.as_flattened(), device).view([-1, 2]);
        let [departure, kind] = [0, 1].map(|column| moves.arrange(&features.select(1, column)));
        let rows = Rows::upload(&batch.policy_rows, device).arrange(&upload_indices(&batch.policy_rows.items, device));
        let arrival = rows.narrow(1, 0, kind.size()[1]);
        let departure = rows.gather(1, &departure, false);
        let products = trunk.to_kind(self.kind).matmul(&self.policy.to_kind(self.kind).tr());
        let terms = products.gather(1, &Tensor::cat(&[arrival, departure], 1), false).to_kind(Kind::Float).chunk(2, 1);
        let biases = self.policy_bias.index_select(0, &kind.view(-1)).view_as(&kind);
        let logits = (&terms[0] + &terms[1] + biases).masked_fill(&moves.is_padding, f64::from(MASKED));
        Forward { trunk, logits, moves }
    }

    fn sums_by_lookup(&self, batch: &SparseBatch) -> Tensor {
        let inputs = upload_indices(&batch.inputs.items, self.device);
        let bounds = upload_bounds(&batch.inputs, self.device);
        let (sums, ..) =
            Tensor::embedding_bag(&self.folded_trunk(), &inputs, &bounds, false, 0, false, None::<Tensor>, true);
        sums
    }

    /// A matrix of the inputs' counts times the table. That is far more arithmetic, but of the kind that a GPU does best.
    fn sums_by_product(&self, batch: &SparseBatch) -> Tensor {
        let device = self.device;
        let table_rows = self.encoder.rows() as i64;
        let inputs = Rows::upload(&batch.inputs, device);
        // Padding sets a column beyond the table's rows.
        let columns = inputs.arrange(&upload_indices(&batch.inputs.items, device));
        let columns = columns.masked_fill(&inputs.is_padding, table_rows);
        let shape = [batch.values.len() as i64, table_rows + ALIGNMENT as i64];
        // A position may have an input more than once.
        let ones = Tensor::ones([1, 1], (self.kind, device.torch())).expand_as(&columns);
        let active = Tensor::zeros(shape, (self.kind, device.torch())).scatter_add_(1, &columns, &ones);
        let sums = active.narrow(1, 0, table_rows).matmul(&self.folded_trunk().to_kind(self.kind));
        device.result_of(FastPaths::HALF_PRECISION_TRAINING, sums.to_kind(Kind::Float))
    }

    /// The losses of the value, the policy and each further head, and their weighted sum.
    pub(super) fn objective(&self, batch: &SparseBatch) -> (Tensor, Tensor) {
        let Forward { trunk, logits, moves } = self.forward(batch);
        let value_labels = self.device.upload(batch.values.as_flattened()).view([-1, 3]);
        let value = self.value.total_loss(&trunk, &value_labels) / batch.values.len() as f64;
        let labels = moves.arrange(&self.device.upload(&batch.labels)).masked_fill(&moves.is_padding, 0.0);
        let policy = (logits.log_softmax(1, Kind::Float) * labels).sum(Kind::Float) / -(batch.policy_samples as f64);
        let mut losses = vec![value.detach(), policy.detach()];
        let mut objective = value + policy * self.settings.policy_weight;
        let heads = self.heads_for(batch);
        if !heads.is_empty() {
            let sizes: Vec<_> = heads.iter().map(|layer| layer.head.size as i64).collect();
            let extras = self.device.upload(&batch.extras).view([batch.values.len() as i64, -1]);
            for (layer, labels) in heads.iter().zip(extras.split_with_sizes(sizes, 1)) {
                let loss = layer.loss(&trunk, &labels);
                losses.push(loss.detach());
                objective += loss * f64::from(layer.head.weight);
            }
        }
        (Tensor::stack(&losses, 0), objective)
    }
}
