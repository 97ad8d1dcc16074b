//! Gradients with the sparse gathers and scatters done by hand, in the tensors' own memory. libtorch has no operation
//! that multiplies each sample by just its own few rows. The value head stays with autograd.
//!
//! A step has three passes, each shared by the team: folding the trunk's table, forward and backward by samples, and
//! the tables' gradients by rows. The tasks and the order of every sum are fixed, so the thread count changes no bit.

use std::ops::Range;

use lojfer_data::SparseLists;
use lojfer_eval::sparse::{ATTACK_STATES, MOVE_KINDS, MOVE_ROWS};
use lojfer_sparse::SparseShape;
use tch::Tensor;

use super::memory::{floats, floats_mut, zeros};
use super::policy::{PolicyHead, PolicySums};
use super::rows::gather;
use super::value::ValueHead;
use super::{Sparse, factors};
use crate::team::Team;

/// The samples in one task. Fewer would not repay the calls to libtorch.
const TASK_SAMPLES: usize = 512;
/// The rows in one task. The busiest rows lie together, so tasks must be small to come out even.
const TASK_ROWS: usize = 8 * ATTACK_STATES;

/// The large temporaries. Fresh ones would cost a page fault for every 4 kB, at every step.
pub(super) struct Buffers {
    /// The trunk's table with the shared rows and the factors added in, and then its gradient.
    table: Tensor,
    to_shared: Tensor,
    to_policy: Tensor,
    /// A row for each sample: its clipped trunk, and the gradient before clipping.
    trunks: Tensor,
    to_trunks: Tensor,
    /// The gradient for each of the batch's policy rows.
    terms: Vec<f32>,
}

impl Buffers {
    pub fn new(SparseShape { inputs, width, .. }: SparseShape) -> Self {
        Self {
            table: zeros(&[inputs.rows(), width]),
            to_shared: zeros(&[inputs.rows() / ATTACK_STATES, width]),
            to_policy: zeros(&[MOVE_ROWS, width]),
            trunks: zeros(&[0, width]),
            to_trunks: zeros(&[0, width]),
            terms: Vec::new(),
        }
    }

    fn fit(&mut self, batch: &SparseLists, width: usize) {
        if self.trunks.numel() != batch.values.len() * width {
            self.trunks = zeros(&[batch.values.len(), width]);
            self.to_trunks = self.trunks.zeros_like();
        }
        self.terms.resize(batch.policy_rows.items.len(), 0.0);
    }
}

/// What every task of samples reads.
struct Pass<'a> {
    batch: &'a SparseLists,
    width: usize,
    table: &'a [f32],
    trunk_bias: &'a [f32],
    policy: PolicyHead<'a>,
}

/// Some of a batch's samples, with their parts of the buffers.
struct SampleTask<'a> {
    samples: Range<usize>,
    trunks: Tensor,
    to_trunks: &'a mut [f32],
    terms: &'a mut [f32],
    value: ValueHead,
    policy_sums: PolicySums,
    /// Its shares of the two losses, and of the gradients of the two biases and the value head.
    results: Vec<Tensor>,
}

impl Pass<'_> {
    fn run(&self, task: &mut SampleTask) {
        let Self { batch, width, .. } = *self;
        for (sample, trunk) in task.samples.clone().zip(floats_mut(&mut task.trunks).chunks_exact_mut(width)) {
            trunk.copy_from_slice(self.trunk_bias);
            gather(self.table, batch.inputs.get(sample).iter().map(|&input| (input.into(), 1.0)), trunk);
            for unit in trunk {
                *unit = unit.clamp(0.0, 1.0);
            }
        }

        let trunks = task.trunks.detach().set_requires_grad(true);
        let labels = Tensor::from_slice(batch.values[task.samples.clone()].as_flattened()).view([-1, 3]);
        let value_loss = task.value.total_loss(&trunks, &labels) / batch.values.len() as f64;
        let leaves: Vec<&Tensor> = task.value.tensors.iter().chain([&trunks]).collect();
        let mut to_value_head = Tensor::run_backward(&[&value_loss], &leaves, false, false);
        let from_value_head = to_value_head.pop().expect("there is a gradient for each leaf").contiguous();

        let to_trunk_bias = self.finish_backward(task, floats(&from_value_head));
        let policy_loss = task.policy_sums.loss / batch.policy_samples as f64;
        let losses = Tensor::from_slice(&[value_loss.double_value(&[]), policy_loss]);
        task.results = vec![losses, Tensor::from_slice(&to_trunk_bias), Tensor::from_slice(&task.policy_sums.to_bias)];
        task.results.extend(to_value_head);
    }

    /// Adds the policy's gradient to the value head's, takes it through the clipping, and returns its sum.
    fn finish_backward(&self, task: &mut SampleTask, from_value_head: &[f32]) -> Vec<f32> {
        let Self { batch, width, policy, .. } = *self;
        let mut total = vec![0.0; width];
        let mut later_terms = &mut *task.terms;
        let forward = floats(&task.trunks).chunks_exact(width).zip(task.samples.clone());
        let backward = task.to_trunks.chunks_exact_mut(width).zip(from_value_head.chunks_exact(width));
        for ((trunk, sample), (to_trunk, from_value_head)) in forward.zip(backward) {
            to_trunk.copy_from_slice(from_value_head);
            let rows = batch.policy_rows.get(sample);
            if !rows.is_empty() {
                let terms = later_terms.split_off_mut(..rows.len()).expect("there is a term for each row");
                policy.learn(trunk, batch.moves.get(sample), rows, terms, &mut task.policy_sums);
                gather(policy.table, rows.iter().zip(&*terms).map(|(&row, &term)| (row.into(), term)), to_trunk);
            }
            for ((gradient, &unit), total) in to_trunk.iter_mut().zip(trunk).zip(&mut total) {
                *gradient = if (unit > 0.0) & (unit < 1.0) { *gradient } else { 0.0 };
                *total += *gradient;
            }
        }
        total
    }
}

/// Some rows of a table's gradient, by the index of the first.
enum RowTask<'a> {
    Trunk { first: usize, rows: &'a mut [f32], shared: &'a mut [f32] },
    Policy { first: usize, rows: &'a mut [f32] },
}

impl Sparse {
    /// The value and policy losses, and the gradients in the order of the parameters.
    pub(super) fn fused_gradients(&mut self, batch: &SparseLists, team: &Team) -> (Tensor, Vec<Tensor>) {
        self.buffers.fit(batch, self.shape.width);
        self.fold_table(team);
        let mut sums = self.pass_over_samples(batch, team).into_iter();
        self.pass_over_rows(batch, team);

        let mut next = || sums.next().expect("every task gives all its results");
        let losses = next();
        let Buffers { table, to_shared, to_policy, .. } = &self.buffers;
        let mut gradients = vec![table.shallow_clone(), to_shared.shallow_clone()];
        gradients.extend([next(), to_policy.shallow_clone(), next()]);
        gradients.extend(sums);
        gradients.extend(self.factors.as_ref().map(|_| factors::gradient(table)));
        (losses, gradients)
    }

    fn fold_table(&mut self, team: &Team) {
        let width = self.shape.width;
        let own = floats(&self.trunk).chunks(TASK_ROWS * width);
        let shared = floats(&self.shared).chunks(TASK_ROWS / ATTACK_STATES * width);
        let tasks = floats_mut(&mut self.buffers.table).chunks_mut(TASK_ROWS * width).zip(own).zip(shared);
        let factor_table = self.factors.as_ref().map(floats);
        team.share(tasks.zip((0..).step_by(TASK_ROWS)), |(((folded, own), shared), first)| {
            for (row, (folded, own)) in folded.chunks_exact_mut(width).zip(own.chunks_exact(width)).enumerate() {
                let shared = &shared[row / ATTACK_STATES * width..][..width];
                for ((folded, own), shared) in folded.iter_mut().zip(own).zip(shared) {
                    *folded = own + shared;
                }
                if let Some((table, rows)) = factor_table.zip(factors::rows_of(first + row)) {
                    gather(table, rows.iter().map(|&factor| (factor, factors::SCALE)), folded);
                }
            }
        });
    }

    /// Fills the buffers of the samples, and returns the sum of the tasks' results.
    fn pass_over_samples(&mut self, batch: &SparseLists, team: &Team) -> Vec<Tensor> {
        let width = self.shape.width;
        let Buffers { table, trunks, to_trunks, terms, .. } = &mut self.buffers;
        let policy = PolicyHead {
            table: floats(&self.policy),
            bias: floats(&self.policy_bias),
            weight: (self.settings.policy_weight / batch.policy_samples as f64) as f32,
        };
        let pass = Pass { batch, width, table: floats(table), trunk_bias: floats(&self.trunk_bias), policy };

        let mut later_terms = terms.as_mut_slice();
        let mut tasks = Vec::new();
        for (index, to_trunks) in floats_mut(to_trunks).chunks_mut(TASK_SAMPLES * width).enumerate() {
            let samples = index * TASK_SAMPLES..index * TASK_SAMPLES + to_trunks.len() / width;
            let term_count = batch.policy_rows.span(samples.clone()).len();
            tasks.push(SampleTask {
                trunks: trunks.narrow(0, samples.start as i64, samples.len() as i64),
                samples,
                to_trunks,
                terms: later_terms.split_off_mut(..term_count).expect("there is a term for each row"),
                value: self.value.share(),
                policy_sums: PolicySums::new(MOVE_KINDS),
                results: Vec::new(),
            });
        }
        team.share(&mut tasks, |task| pass.run(task));

        let add = |mut sums: Vec<Tensor>, more: Vec<Tensor>| {
            for (sum, more) in sums.iter_mut().zip(more) {
                *sum += more;
            }
            sums
        };
        tasks.into_iter().map(|task| task.results).reduce(add).unwrap_or_default()
    }

    /// Fills the buffers with the gradients of the three tables.
    fn pass_over_rows(&mut self, batch: &SparseLists, team: &Team) {
        let width = self.shape.width;
        let Buffers { table, to_shared, to_policy, trunks, to_trunks, terms } = &mut self.buffers;
        let (trunks, to_trunks) = (floats(trunks), floats(to_trunks));
        let firsts = || (0..).step_by(TASK_ROWS);
        let shared = floats_mut(to_shared).chunks_mut(TASK_ROWS / ATTACK_STATES * width);
        let trunk_tasks = floats_mut(table).chunks_mut(TASK_ROWS * width).zip(shared).zip(firsts());
        let trunk_tasks = trunk_tasks.map(|((rows, shared), first)| RowTask::Trunk { first, rows, shared });
        let policy_tasks = floats_mut(to_policy).chunks_mut(TASK_ROWS * width).zip(firsts());
        let policy_tasks = policy_tasks.map(|(rows, first)| RowTask::Policy { first, rows });

        team.share(trunk_tasks.chain(policy_tasks), |task| match task {
            RowTask::Trunk { first, rows, shared } => {
                rows.fill(0.0);
                shared.fill(0.0);
                for (index, row) in rows.chunks_exact_mut(width).enumerate() {
                    let samples = batch.samples_by_input.get(first + index);
                    gather(to_trunks, samples.iter().map(|&sample| (sample as usize, 1.0)), row);
                    for (sum, gradient) in shared[index / ATTACK_STATES * width..].iter_mut().zip(row) {
                        *sum += *gradient;
                    }
                }
            }
            RowTask::Policy { first, rows } => {
                rows.fill(0.0);
                for (index, row) in rows.chunks_exact_mut(width).enumerate() {
                    let uses = batch.terms_by_policy_row.get(first + index);
                    gather(trunks, uses.iter().map(|used| (used.sample as usize, terms[used.term as usize])), row);
                }
            }
        });
    }
}
