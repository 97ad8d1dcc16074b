//! The forward pass: quantising a file's weights, and evaluating a batch with them.

use std::sync::Arc;

use lojfer_eval::sparse::{InputSet, View, clock_step};
use lojfer_eval::{Batch, EvalError, Evaluator, FileError, NetworkFile, Request, Wdl};

use crate::accumulator::Accumulator;
use crate::kernel::{GROUP, Job, Lanes};
use crate::table::{BLOCK, Block, ONE, Table};
use crate::trunk_cache::TrunkCache;
use crate::{Kernel, SparseShape};

/// Win, draw and loss.
const OUTCOMES: usize = 3;
/// White's or Black's view, mirrored or not.
const ORIENTATIONS: usize = 4;

/// Four units of the value head. The linear skip's three outputs are units too, with no floor.
#[derive(Clone, Copy, Debug, Default)]
struct ValueUnits {
    bias: [f32; GROUP],
    /// The least activation: 0 for a ReLU.
    floor: [f32; GROUP],
    /// Each unit's weight in the win, draw and loss logits.
    output: [[f32; GROUP]; OUTCOMES],
}

#[derive(Debug)]
struct Weights {
    inputs: InputSet,
    /// Its last row is zeros, and stands for no input.
    trunk: Table,
    trunk_bias: Table,
    value: Table,
    value_scale: f32,
    value_units: Vec<ValueUnits>,
    value_bias: [f32; OUTCOMES],
    policy: Table,
    policy_scale: f32,
    policy_bias: Vec<f32>,
}

impl Weights {
    fn quantise(file: &NetworkFile, shape: SparseShape) -> Self {
        let tensor = |name: &str| file.tensors[name].values.as_slice();
        let width = shape.width;
        let hidden = shape.value_hidden;
        let mut value_units = vec![ValueUnits::default(); (hidden + OUTCOMES).div_ceil(GROUP)];
        for unit in 0..hidden + OUTCOMES {
            let units = &mut value_units[unit / GROUP];
            let lane = unit % GROUP;
            if unit < hidden {
                units.bias[lane] = tensor("value.hidden.bias")[unit];
                for (outcome, weights) in units.output.iter_mut().enumerate() {
                    weights[lane] = tensor("value.output.weight")[outcome * hidden + unit];
                }
            } else {
                units.floor[lane] = f32::MIN;
                units.output[unit - hidden][lane] = 1.0;
            }
        }
        let mut value_rows = [tensor("value.hidden.weight"), tensor("value.skip.weight")].concat();
        value_rows.resize(value_units.len() * GROUP * width, 0.0);
        let (value, value_scale) = Table::for_products(&value_rows, width);
        let (policy, policy_scale) = Table::for_products(tensor("policy.weight"), width);
        Self {
            inputs: shape.inputs,
            trunk: Table::new(tensor("trunk.weight"), ONE.into()).with_zero_row(width / BLOCK),
            trunk_bias: Table::new(tensor("trunk.bias"), ONE.into()),
            value,
            value_scale,
            value_units,
            value_bias: std::array::from_fn(|outcome| tensor("value.output.bias")[outcome]),
            policy,
            policy_scale,
            policy_bias: tensor("policy.bias").to_vec(),
        }
    }

    #[inline(always)]
    fn evaluate(&self, lanes: impl Lanes, batch: &mut Batch, trunk: &mut [Block], caches: &mut Caches) {
        let Caches { trunk_cache, accumulators } = caches;
        for index in 0..batch.len() {
            let mut request = batch.request(index);
            let position = request.position;
            let hash = position.hash() ^ clock_step(position) as u64;
            let view = match trunk_cache.probe(hash, trunk) {
                Some(attacks) => View::with_attacks(position, self.inputs, attacks),
                None => {
                    let view = View::new(position, self.inputs);
                    let bias = self.trunk_bias.row(0, trunk.len());
                    let zero_row = self.inputs.rows() as u16;
                    accumulators[view.orientation()].update(lanes, &view, &self.trunk, zero_row, bias, trunk);
                    trunk_cache.store(hash, view.attacks(), trunk);
                    view
                }
            };
            if let Some(value) = request.value.take() {
                *value = self.value(lanes, trunk);
            }
            if !request.moves.is_empty() {
                self.policy(lanes, trunk, &view, request);
            }
        }
    }

    #[inline(always)]
    fn policy(&self, lanes: impl Lanes, trunk: &[Block], view: &View, request: Request) {
        let view = view.moves();
        // All of a piece's moves share its departure row, so that product is made once.
        let mut departures = [0.0; 64];
        for origin in request.position.by_color(request.position.turn()) {
            departures[origin.index()] = lanes.product(&self.policy, view.departure(origin), trunk) as f32;
        }
        for (logit, &mv) in request.logits.iter_mut().zip(request.moves) {
            let features = view.features(mv);
            let arrival = lanes.product(&self.policy, features.arrival, trunk) as f32;
            let products = arrival + departures[mv.from().index()];
            *logit = products * self.policy_scale + self.policy_bias[usize::from(features.kind)];
        }
    }

    #[inline(always)]
    fn value(&self, lanes: impl Lanes, trunk: &[Block]) -> Wdl {
        let mut sums = [[0.0; GROUP]; OUTCOMES];
        for (units, first) in self.value_units.iter().zip((0..).step_by(GROUP)) {
            let products = lanes.products(&self.value, [first, first + 1, first + 2, first + 3], trunk);
            for lane in 0..GROUP {
                let input = products[lane] as f32 * self.value_scale + units.bias[lane];
                let activation = if input > units.floor[lane] { input } else { units.floor[lane] };
                for (sums, weights) in sums.iter_mut().zip(&units.output) {
                    sums[lane] += activation * weights[lane];
                }
            }
        }
        let total = |[a, b, c, d]: [f32; GROUP]| (a + b) + (c + d);
        Wdl::from_logits(std::array::from_fn(|outcome| total(sums[outcome]) + self.value_bias[outcome]))
    }
}

/// What an evaluator keeps of earlier positions.
#[derive(Clone, Debug)]
struct Caches {
    trunk_cache: TrunkCache,
    accumulators: [Accumulator; ORIENTATIONS],
}

impl Caches {
    fn new(blocks: usize) -> Self {
        Self { trunk_cache: TrunkCache::new(blocks), accumulators: std::array::from_fn(|_| Accumulator::new(blocks)) }
    }
}

/// The sparse network as an [`Evaluator`]. Clones share the weights.
#[derive(Clone, Debug)]
pub struct SparseNetwork {
    weights: Arc<Weights>,
    kernel: Kernel,
    trunk: Vec<Block>,
    caches: Caches,
}

impl SparseNetwork {
    /// Rounds a stored network's weights to integers, for the fastest kernel that this processor has.
    pub fn new(file: &NetworkFile) -> Result<Self, FileError> {
        let shape = SparseShape::of(file)?;
        Ok(Self {
            weights: Arc::new(Weights::quantise(file, shape)),
            kernel: Kernel::available()[0],
            trunk: vec![Block::ZERO; shape.width / BLOCK],
            caches: Caches::new(shape.width / BLOCK),
        })
    }

    /// The same network on another kernel.
    #[must_use]
    pub fn with_kernel(self, kernel: Kernel) -> Self {
        Self { kernel, caches: Caches::new(self.trunk.len()), ..self }
    }
}

struct EvaluationJob<'a> {
    network: &'a mut SparseNetwork,
    batch: &'a mut Batch,
}

impl Job for EvaluationJob<'_> {
    #[inline(always)]
    fn run(self, lanes: impl Lanes) {
        let Self { network, batch } = self;
        let SparseNetwork { weights, trunk, caches, .. } = network;
        // At the usual widths the loops unroll and the trunk stays in registers.
        match trunk.len() {
            4 => weights.evaluate(lanes, batch, &mut [Block::ZERO; 4], caches),
            8 => weights.evaluate(lanes, batch, &mut [Block::ZERO; 8], caches),
            _ => weights.evaluate(lanes, batch, trunk, caches),
        }
    }
}

impl Evaluator for SparseNetwork {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<(), EvalError> {
        self.kernel.run(EvaluationJob { network: self, batch });
        Ok(())
    }
}
