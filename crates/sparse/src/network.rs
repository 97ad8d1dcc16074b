//! The forward pass: quantising a file's weights, and evaluating positions with them.

use std::sync::Arc;

use bytemuck::Zeroable;
use lojfer_eval::sparse::{InputSet, View};
use lojfer_eval::{Batch, EvalError, Evaluator, FileError, IncrementalEvaluator, NetworkFile, Policy, Request, Wdl};
use lojfer_rules::{Move, Position};

use crate::accumulator::Accumulators;
use crate::heads::{PolicyHead, PolicyScratch, Scorer, ValueHead};
use crate::kernel::{Job, Lanes};
use crate::table::Block;
use crate::trunk::{Trunk, activate};
use crate::{Kernel, SparseShape};

#[derive(Debug)]
struct Weights {
    trunk: Trunk,
    value: ValueHead,
    policy: PolicyHead,
}

/// The sparse network as an [`Evaluator`]. Clones share the weights.
#[derive(Clone, Debug)]
pub struct SparseNetwork {
    weights: Arc<Weights>,
    kernel: Kernel,
    scorer: Scorer,
    activations: Vec<Block>,
    accumulators: Box<Accumulators>,
    scratch: Box<PolicyScratch>,
    /// The top of the stack of accumulators.
    ply: usize,
}

impl SparseNetwork {
    /// Rounds a stored network's weights to integers, for the fastest kernel that this processor has.
    pub fn new(file: &NetworkFile) -> Result<Self, FileError> {
        let shape = SparseShape::of(file)?;
        let tensor = |name: &str| file.tensors[name].values.as_slice();
        let weights = Weights {
            trunk: Trunk::new(shape.encoder(), tensor("trunk.weight"), tensor("trunk.bias")),
            value: ValueHead::new(tensor, shape.width),
            policy: PolicyHead::new(tensor, shape.width),
        };
        Ok(Self::with_weights(Arc::new(weights), Kernel::available()[0]))
    }

    /// The random network of the bench's signature. It does not follow the default width or inputs.
    pub fn of_signature() -> Result<Self, FileError> {
        Self::new(&SparseShape { width: 128, inputs: InputSet::Races, ..SparseShape::default() }.noise(1, 0.1))
    }

    /// The same network on another kernel.
    #[must_use]
    pub fn with_kernel(self, kernel: Kernel) -> Self {
        Self::with_weights(self.weights, kernel)
    }

    fn with_weights(weights: Arc<Weights>, kernel: Kernel) -> Self {
        Self {
            kernel,
            scorer: Scorer::new(),
            activations: vec![Block::zeroed(); weights.trunk.bias.len()],
            accumulators: Box::new(Accumulators::new(&weights.trunk)),
            scratch: Box::new(PolicyScratch::new()),
            ply: 0,
            weights,
        }
    }

    /// The value's logits of the last position of a depth-first search's line.
    #[inline(always)]
    fn value_logits(&mut self, line: &[Position]) -> [f32; 3] {
        let position = &line[line.len() - 1];
        self.kernel.run(ForwardPass { position, ply: Some(self.ply), network: self, head: ValueLogits })
    }
}

/// What is made of a position's activations.
trait Head {
    type Output;

    fn read(self, lanes: impl Lanes, network: &mut SparseNetwork, trunk: Activations) -> Self::Output;
}

#[derive(Clone, Copy)]
struct Activations<'a> {
    position: &'a Position,
    /// Its slot among the accumulators.
    slot: usize,
    blocks: &'a [Block],
}

struct ValueLogits;

impl Head for ValueLogits {
    type Output = [f32; 3];

    #[inline(always)]
    fn read(self, lanes: impl Lanes, network: &mut SparseNetwork, trunk: Activations) -> [f32; 3] {
        network.weights.value.logits(lanes, trunk.blocks)
    }
}

struct PolicyLogits<'a> {
    moves: &'a [Move],
    logits: &'a mut [f32],
}

impl Head for PolicyLogits<'_> {
    type Output = ();

    #[inline(always)]
    fn read(self, lanes: impl Lanes, network: &mut SparseNetwork, trunk: Activations) {
        let SparseNetwork { weights, accumulators, scratch, .. } = network;
        let view = View::with_attacks(trunk.position, weights.trunk.encoder.set, accumulators.attacks(trunk.slot));
        weights.policy.logits(lanes, trunk.blocks, &view.moves(), self.moves, self.logits, scratch);
    }
}

struct ForwardPass<'a, H> {
    network: &'a mut SparseNetwork,
    position: &'a Position,
    /// The position's place on the stack, if it is on a depth-first search's line.
    ply: Option<usize>,
    head: H,
}

impl<H: Head> ForwardPass<'_, H> {
    #[inline(always)]
    fn run_into(self, lanes: impl Lanes, blocks: &mut [Block]) -> H::Output {
        let Self { network, position, ply, head } = self;
        let slot = network.accumulators.accumulate(lanes, &network.weights.trunk, position, ply, blocks.len());
        activate(lanes, network.accumulators.sums(slot, blocks.len()), blocks);
        head.read(lanes, network, Activations { position, slot, blocks })
    }
}

impl<H: Head> Job for ForwardPass<'_, H> {
    type Output = H::Output;

    #[inline(always)]
    fn run(self, lanes: impl Lanes) -> H::Output {
        // At the usual widths the loops unroll and the activations stay in registers.
        match self.network.activations.len() {
            2 => self.run_into(lanes, &mut [Block::zeroed(); 2]),
            4 => self.run_into(lanes, &mut [Block::zeroed(); 4]),
            8 => self.run_into(lanes, &mut [Block::zeroed(); 8]),
            _ => {
                let Self { network, position, ply, head } = self;
                let mut blocks = std::mem::take(&mut network.activations);
                let output = ForwardPass { network, position, ply, head }.run_into(lanes, &mut blocks);
                network.activations = blocks;
                output
            }
        }
    }
}

impl Evaluator for SparseNetwork {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<(), EvalError> {
        let kernel = self.kernel;
        for index in 0..batch.len() {
            let Request { position, value, moves, logits } = batch.request(index);
            if let Some(value) = value {
                *value =
                    Wdl::from_logits(kernel.run(ForwardPass { position, ply: None, network: self, head: ValueLogits }));
            }
            if !moves.is_empty() {
                kernel.run(ForwardPass { position, ply: None, network: self, head: PolicyLogits { moves, logits } });
            }
        }
        Ok(())
    }

    fn incremental(&mut self) -> Option<&mut dyn IncrementalEvaluator> {
        self.ply = 0;
        Some(self)
    }
}

/// A ply's accumulator is updated only once its position is asked about.
impl IncrementalEvaluator for SparseNetwork {
    fn push(&mut self) {
        self.ply += 1;
    }

    fn pop(&mut self) {
        self.ply -= 1;
    }

    fn value(&mut self, line: &[Position]) -> Result<Wdl, EvalError> {
        Ok(Wdl::from_logits(self.value_logits(line)))
    }

    fn score(&mut self, line: &[Position]) -> Result<i32, EvalError> {
        Ok(self.scorer.centipawns(self.value_logits(line)))
    }

    fn policy(&mut self, line: &[Position], Policy { moves, logits }: &mut Policy) -> Result<bool, EvalError> {
        let position = &line[line.len() - 1];
        position.list_legal_moves(moves);
        logits.resize(moves.len(), 0.0);
        let head = PolicyLogits { moves, logits };
        self.kernel.run(ForwardPass { position, ply: Some(self.ply), network: self, head });
        Ok(false)
    }
}
