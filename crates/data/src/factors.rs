//! Input factorisation: rows that related inputs share in training, such as all of a piece's on one rank.
//!
//! What a few games teach about one input then reaches its relatives at once. Export adds the factors into the rows.

use lojfer_eval::sparse::{ATTACK_STATES, FEATURE_INPUTS, InputSet, PIECE_INPUTS, STRUCTURE_FIELDS, SparseEncoder};

/// A piece's rank, file and attack state.
const PIECE_FIELDS: [usize; 3] = [8, 8, ATTACK_STATES];
/// A user's feature as a whole, and a square's rank and file.
const FEATURE_FIELDS: [usize; 3] = [1, 8, 8];
/// Adam moves every weight at about one speed. A piece's factor has far more data than one of its inputs, so it counts
/// for more.
const PIECE_SCALE: f32 = 2.0;

/// Which inputs have which factors. Inputs come in groups, with a factor for each value of each of a group's fields.
pub struct FactorIndex {
    /// For each input, its factors with their scales.
    pub of_input: Vec<Vec<(usize, f32)>>,
    /// For each factor, its inputs.
    pub of_factor: Vec<Vec<(usize, f32)>>,
}

impl FactorIndex {
    /// The sets before `threats` have no factors, as the saved states of their runs have none.
    pub fn new(encoder: &SparseEncoder) -> Self {
        let inputs = encoder.set;
        let mut index = Self { of_input: vec![Vec::new(); encoder.rows()], of_factor: Vec::new() };
        if inputs >= InputSet::Threats {
            let mut first = 0;
            while first < PIECE_INPUTS {
                first = index.add_group(first, &PIECE_FIELDS, PIECE_SCALE);
            }
        }
        if inputs >= InputSet::Structure {
            let mut first = InputSet::Threats.rows();
            for fields in STRUCTURE_FIELDS {
                first = index.add_group(first, fields, 1.0);
            }
            assert_eq!(first, InputSet::Structure.rows());
        }
        for first in (inputs.rows()..encoder.rows()).step_by(FEATURE_INPUTS) {
            index.add_group(first, &FEATURE_FIELDS, 1.0);
        }
        index
    }

    /// Returns where the group ends.
    fn add_group(&mut self, first: usize, fields: &[usize], scale: f32) -> usize {
        let count = fields.iter().product();
        let mut stride = count;
        for &size in fields {
            stride /= size;
            let first_factor = self.of_factor.len();
            self.of_factor.resize(first_factor + size, Vec::new());
            for member in 0..count {
                let factor = first_factor + member / stride % size;
                self.of_input[first + member].push((factor, scale));
                self.of_factor[factor].push((first + member, scale));
            }
        }
        first + count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Saved states depend on this order.
    #[test]
    fn a_pieces_factors_are_its_rank_its_file_and_its_attack_state() {
        let index = FactorIndex::new(&InputSet::Threats.into());
        let second_piece_on_c4 = (64 + 26) * ATTACK_STATES + 1;
        assert_eq!(index.of_input[second_piece_on_c4], [(20 + 3, 2.0), (20 + 8 + 2, 2.0), (20 + 16 + 1, 2.0)]);
        assert_eq!(index.of_factor.len(), 240);
        assert!(index.of_input[PIECE_INPUTS].is_empty());
    }
}
