//! Gradients with the sparse gathers and scatters done by hand, in the tensors' own memory. libtorch has no operation
//! that multiplies each sample by just its own few rows, so on a CPU this is several times as fast as `dense.rs`.
//!
//! A step has four passes, each shared by the team: folding the trunk's table, forward and backward by samples, the
//! tables' gradients by rows, and the factors'. The tasks and the order of every sum are fixed, so the thread count
//! changes no bit.

use lojfer_data::{RowUses, SparseBatch};
use lojfer_eval::sparse::{ATTACK_STATES, MOVE_ROWS};
use tch::{Device, Kind, Tensor};

use super::Sparse;
use super::heads::{HeadLayer, HeadRows};
use super::policy::PolicyHead;
use super::rows::{add_to, gather};
use super::samples::{Pass, Sums, Task};
use super::value::ValueRows;

/// The samples in one task of the fused step, and so the fewest that a thread takes.
pub const TASK_SAMPLES: usize = 128;
/// The rows in one task. The busiest rows lie together, so tasks must be small to come out even.
const TASK_ROWS: usize = 8 * ATTACK_STATES;

/// The large temporaries. Fresh ones would cost a page fault for every 4 kB, at every step.
pub(super) struct Buffers {
    /// The trunk's table with the shared rows and the factors added in, and then its gradient.
    table: Tensor,
    shared_grad: Tensor,
    policy_grad: Tensor,
    /// A row for each sample: its clipped trunk, and the gradient before clipping.
    trunks: Vec<f32>,
    trunk_grads: Vec<f32>,
    /// The gradient for each of the batch's policy rows.
    terms: Vec<f32>,
}

impl Buffers {
    pub fn new(rows: usize, width: usize) -> Self {
        Self {
            table: zeros(&[rows, width]),
            shared_grad: zeros(&[rows / ATTACK_STATES, width]),
            policy_grad: zeros(&[MOVE_ROWS, width]),
            trunks: Vec::new(),
            trunk_grads: Vec::new(),
            terms: Vec::new(),
        }
    }

    fn fit(&mut self, batch: &SparseBatch, width: usize) {
        self.trunks.resize(batch.values.len() * width, 0.0);
        self.trunk_grads.resize(self.trunks.len(), 0.0);
        self.terms.resize(batch.policy_rows.items.len(), 0.0);
    }
}

/// Some rows of a table's gradient, by the index of the first.
enum RowTask<'a> {
    Trunk { first: usize, rows: &'a mut [f32], shared: &'a mut [f32] },
    Policy { first: usize, rows: &'a mut [f32] },
}

impl Sparse {
    /// The losses of the value, the policy and each further head, and the gradients in the order of the parameters.
    pub(super) fn fused_gradients(&mut self, batch: &SparseBatch, row_uses: &RowUses) -> (Tensor, Vec<Tensor>) {
        self.buffers.fit(batch, self.shape.width);
        self.fold_into(floats_mut(&mut self.buffers.table.shallow_clone()));
        let sums = self.pass_over_samples(batch);
        self.pass_over_rows(row_uses);

        let Buffers { table, shared_grad, policy_grad, .. } = &self.buffers;
        let [trunk, shared, policy] = [table, shared_grad, policy_grad].map(Tensor::shallow_clone);
        let [trunk_bias, policy_bias] =
            [sums.trunk_bias_grad, sums.policy.bias_grad].map(|grad| Tensor::from_slice(&grad));
        let mut gradients = vec![trunk, shared, trunk_bias, policy, policy_bias];
        let value = sums.value.grads.iter().zip(&self.value.tensors);
        gradients.extend(value.map(|(grad, tensor)| Tensor::from_slice(grad).view_as(tensor)));
        gradients.extend(self.factors.table.as_ref().map(|factors| self.factors_gradient(factors)));
        let samples = batch.values.len() as f64;
        let mut losses = vec![sums.value.loss / samples, sums.policy.loss / batch.policy_samples as f64];
        for (index, HeadLayer { tensors, .. }) in self.heads.iter().enumerate() {
            let Some(head) = sums.heads.get(index) else {
                gradients.extend(tensors.iter().map(Tensor::zeros_like));
                continue;
            };
            losses.push(head.loss / samples);
            gradients
                .extend(head.grads.iter().zip(tensors).map(|(grad, tensor)| Tensor::from_slice(grad).view_as(tensor)));
        }
        (Tensor::from_slice(&losses), gradients)
    }

    /// Writes the trunk's table with the shared rows and the factors added in.
    pub(super) fn fold_into(&self, table: &mut [f32]) {
        let width = self.shape.width;
        let own = floats(&self.trunk).chunks(TASK_ROWS * width);
        let shared = floats(&self.shared).chunks(TASK_ROWS / ATTACK_STATES * width);
        let tasks = table.chunks_mut(TASK_ROWS * width).zip(own).zip(shared);
        let factor_table = self.factors.table.as_ref().map_or(&[][..], floats);
        let factors_of = &self.factors.index.of_input;
        self.team.share(tasks.zip((0..).step_by(TASK_ROWS)), |(((folded, own), shared), first)| {
            for (row, (folded, own)) in folded.chunks_exact_mut(width).zip(own.chunks_exact(width)).enumerate() {
                let shared = &shared[row / ATTACK_STATES * width..][..width];
                for ((folded, own), shared) in folded.iter_mut().zip(own).zip(shared) {
                    *folded = own + shared;
                }
                gather(factor_table, factors_of[first + row].iter().copied(), folded);
            }
        });
    }

    /// Fills the buffers of the samples, and returns the sum of the tasks' results.
    fn pass_over_samples(&mut self, batch: &SparseBatch) -> Sums {
        let width = self.shape.width;
        let head_count = self.heads_for(batch).len();
        let heads = self.heads[..head_count].iter().map(|HeadLayer { head, tensors }| HeadRows {
            loss: head.loss,
            tensors: tensors.each_ref().map(floats),
            weight: head.weight / batch.values.len() as f32,
        });
        let heads = heads.collect();
        let Buffers { table, trunks, trunk_grads, terms, .. } = &mut self.buffers;
        let policy = PolicyHead {
            table: floats(&self.policy),
            bias: floats(&self.policy_bias),
            weight: (self.settings.policy_weight / batch.policy_samples as f64) as f32,
        };
        let value =
            ValueRows { tensors: self.value.tensors.each_ref().map(floats), weight: 1.0 / batch.values.len() as f32 };
        let pass = Pass { batch, table: floats(table), trunk_bias: floats(&self.trunk_bias), value, policy, heads };

        let mut remaining_terms = terms.as_mut_slice();
        let rows = trunks.chunks_mut(TASK_SAMPLES * width).zip(trunk_grads.chunks_mut(TASK_SAMPLES * width));
        let tasks = rows.zip((0..).step_by(TASK_SAMPLES)).map(|((trunks, trunk_grads), first)| {
            let samples = first..first + trunks.len() / width;
            let term_count = batch.policy_rows.span(samples.clone()).len();
            let terms = remaining_terms.split_off_mut(..term_count).expect("there is a term for each row");
            Task { samples, trunks, trunk_grads, terms }
        });
        let mut results = Vec::new();
        results.resize_with(batch.values.len().div_ceil(TASK_SAMPLES), || None);
        self.team.share(tasks.zip(&mut results), |(task, result)| *result = Some(pass.run(task)));
        results.into_iter().flatten().reduce(Sums::plus).expect("a batch has a sample")
    }

    /// Fills the buffers with the gradients of the three tables.
    fn pass_over_rows(&mut self, row_uses: &RowUses) {
        let width = self.shape.width;
        let Buffers { table, shared_grad, policy_grad, trunks, trunk_grads, terms } = &mut self.buffers;
        let firsts = || (0..).step_by(TASK_ROWS);
        let shared = floats_mut(shared_grad).chunks_mut(TASK_ROWS / ATTACK_STATES * width);
        let trunk_tasks = floats_mut(table).chunks_mut(TASK_ROWS * width).zip(shared).zip(firsts());
        let trunk_tasks = trunk_tasks.map(|((rows, shared), first)| RowTask::Trunk { first, rows, shared });
        let policy_tasks = floats_mut(policy_grad).chunks_mut(TASK_ROWS * width).zip(firsts());
        let policy_tasks = policy_tasks.map(|(rows, first)| RowTask::Policy { first, rows });

        self.team.share(trunk_tasks.chain(policy_tasks), |task| match task {
            RowTask::Trunk { first, rows, shared } => {
                rows.fill(0.0);
                shared.fill(0.0);
                for (index, row) in rows.chunks_exact_mut(width).enumerate() {
                    let samples = row_uses.inputs.get(first + index);
                    gather(trunk_grads, samples.iter().map(|&sample| (sample as usize, 1.0)), row);
                    add_to(&mut shared[index / ATTACK_STATES * width..], row);
                }
            }
            RowTask::Policy { first, rows } => {
                rows.fill(0.0);
                for (index, row) in rows.chunks_exact_mut(width).enumerate() {
                    let uses = row_uses.policy_rows.get(first + index);
                    let weighted_samples = uses.iter().map(|&(sample, term)| (sample as usize, terms[term as usize]));
                    gather(trunks, weighted_samples, row);
                }
            }
        });
    }

    /// The factors' gradient, from that of the trunk's table.
    fn factors_gradient(&self, factors: &Tensor) -> Tensor {
        let mut gradient = factors.zeros_like();
        let table_grad = floats(&self.buffers.table);
        let rows = floats_mut(&mut gradient).chunks_exact_mut(self.shape.width).zip(&self.factors.index.of_factor);
        self.team.share(rows, |(row, inputs)| gather(table_grad, inputs.iter().copied(), row));
        gradient
    }
}

fn zeros(shape: &[usize]) -> Tensor {
    Tensor::zeros(shape.iter().map(|&size| size as i64).collect::<Vec<_>>(), (Kind::Float, Device::Cpu))
}

fn is_plain(tensor: &Tensor) -> bool {
    tensor.kind() == Kind::Float && tensor.device() == Device::Cpu && tensor.is_contiguous() && tensor.numel() > 0
}

fn floats(tensor: &Tensor) -> &[f32] {
    assert!(is_plain(tensor));
    // SAFETY: it holds this many floats in host memory, and the fused step writes to no tensor while it is borrowed.
    unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast(), tensor.numel()) }
}

fn floats_mut(tensor: &mut Tensor) -> &mut [f32] {
    assert!(is_plain(tensor));
    // SAFETY: as for `floats`; it is used only on tensors whose memory no other borrowed tensor shares.
    unsafe { std::slice::from_raw_parts_mut(tensor.data_ptr().cast(), tensor.numel()) }
}
