//! Input factorisation: rows that related inputs share in training, such as all of a piece's on one rank.
//!
//! What a few games teach about one input then reaches its relatives at once. Export adds the factors into the rows.

use lojfer_eval::sparse::{ATTACK_STATES, InputSet, PIECE_INPUTS, STRUCTURE_FIELDS};
use tch::Tensor;

use super::rows::Term;
use crate::Parameters;

pub(super) const NAME: &str = "trunk.factors";
/// A piece's rank, file and attack state.
const PIECE_FIELDS: [usize; 3] = [8, 8, ATTACK_STATES];
/// Adam moves every weight at about one speed. A piece's factor has far more data than one of its inputs, so it counts
/// for more.
const PIECE_SCALE: f32 = 2.0;

/// Which inputs have which factors. Inputs come in groups, with a factor for each value of each of a group's fields.
pub(super) struct FactorIndex {
    /// For each input, its factors.
    pub of_input: Vec<Vec<Term>>,
    /// For each factor, its inputs.
    pub of_factor: Vec<Vec<Term>>,
}

impl FactorIndex {
    /// The sets before `threats` have no factors, as the saved states of their runs have none.
    fn new(inputs: InputSet) -> Self {
        let mut index = Self { of_input: vec![Vec::new(); inputs.rows()], of_factor: Vec::new() };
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

pub(super) struct Factors {
    pub index: FactorIndex,
    /// A row for each factor, if there are any.
    pub table: Option<Tensor>,
    /// The index's `of_input` on the table's device: each term's factor, its scale and its input.
    terms: [Tensor; 3],
}

impl Factors {
    pub fn new(parameters: &mut Parameters, inputs: InputSet, width: usize) -> Self {
        let index = FactorIndex::new(inputs);
        let count = index.of_factor.len();
        let (factors, scales): (Vec<i64>, Vec<f32>) =
            index.of_input.iter().flatten().map(|&(factor, scale)| (factor as i64, scale)).unzip();
        let owners = (0..).zip(&index.of_input).flat_map(|(input, terms)| terms.iter().map(move |_| input));
        let owners: Vec<i64> = owners.collect();
        let terms = [Tensor::from_slice(&factors), Tensor::from_slice(&scales), Tensor::from_slice(&owners)];
        Self {
            table: (count > 0).then(|| parameters.add(NAME, &[count, width], 0.0, 0.0)),
            terms: terms.map(|tensor| tensor.to(parameters.device())),
            index,
        }
    }

    /// The trunk's table with the factors added in, by operations that every device has.
    pub fn added_to(&self, trunk: Tensor) -> Tensor {
        let Some(table) = &self.table else { return trunk };
        let [factors, scales, inputs] = &self.terms;
        trunk.index_add(0, inputs, &(table.index_select(0, factors) * scales.unsqueeze(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Saved states depend on this order.
    #[test]
    fn a_pieces_factors_are_its_rank_its_file_and_its_attack_state() {
        let index = FactorIndex::new(InputSet::Threats);
        let second_piece_on_c4 = (64 + 26) * ATTACK_STATES + 1;
        assert_eq!(index.of_input[second_piece_on_c4], [(20 + 3, 2.0), (20 + 8 + 2, 2.0), (20 + 16 + 1, 2.0)]);
        assert_eq!(index.of_factor.len(), 240);
        assert!(index.of_input[PIECE_INPUTS].is_empty());
    }
}
