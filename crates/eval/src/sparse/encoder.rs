//! All of a sparse network's inputs as lists of rows: those of a built-in set, and then its user's features.

use lojfer_rules::{Bitboard, Position};

use super::{FEATURE_INPUTS, FeatureBits, Features, InputSet, MAX_ACTIVE, View};

/// What a sparse network is shown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct SparseEncoder {
    pub set: InputSet,
    pub features: Features,
}

impl From<InputSet> for SparseEncoder {
    fn from(set: InputSet) -> Self {
        Self { set, features: Features::default() }
    }
}

/// Room for [`SparseEncoder::push_inputs`] to work in.
#[derive(Clone, Debug, Default)]
pub struct EncoderScratch {
    results: Vec<FeatureBits>,
    bits: Vec<FeatureBits>,
}

impl SparseEncoder {
    /// The rows of the network's trunk.
    pub fn rows(&self) -> usize {
        self.set.rows() + 2 * self.features.len() * FEATURE_INPUTS
    }

    /// The most inputs that are active at once.
    pub fn max_active(&self) -> usize {
        MAX_ACTIVE + self.rows() - self.set.rows()
    }

    /// Appends the position's active inputs, and returns its view.
    #[inline(always)]
    pub fn push_inputs<'a>(
        &self,
        position: &'a Position,
        scratch: &mut EncoderScratch,
        inputs: &mut Vec<u16>,
    ) -> View<'a> {
        let view = View::new(position, self.set);
        inputs.extend_from_slice(view.inputs(&mut [0; MAX_ACTIVE]));
        if !self.features.is_empty() {
            scratch.bits.resize(self.features.len(), [0; 2]);
            self.features.evaluate(&view, &mut scratch.results, &mut scratch.bits);
            for (&bits, first) in scratch.bits.as_flattened().iter().zip((self.set.rows()..).step_by(FEATURE_INPUTS)) {
                inputs.extend(Bitboard(bits).into_iter().map(|bit| (first + bit.index()) as u16));
            }
        }
        view
    }
}
