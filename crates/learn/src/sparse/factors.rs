//! The rows of a [`FactorIndex`] as a parameter.

use lojfer_data::FactorIndex;
use lojfer_eval::sparse::SparseEncoder;
use tch::Tensor;

use crate::Parameters;

pub(super) const NAME: &str = "trunk.factors";

pub(super) struct Factors {
    pub index: FactorIndex,
    /// A row for each factor, if there are any.
    pub table: Option<Tensor>,
    /// The index's `of_input` on the table's device: each term's factor, its scale and its input.
    terms: [Tensor; 3],
}

impl Factors {
    pub fn new(parameters: &mut Parameters, encoder: &SparseEncoder, width: usize) -> Self {
        let index = FactorIndex::new(encoder);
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
