//! The sparse network as an ONNX model, in floats. Its inputs are indices, as `lojfer.encode` gives them.

use lojfer_eval::NetworkFile;
use prost::Message;

use super::model::{OPERATOR_SET, model};
use super::proto::{self, Dimension, FLOAT, INT64, Port};
use super::writer::{Writer, integer};

/// The model of a file that has been checked to hold a sparse network.
pub fn export_sparse(file: &NetworkFile) -> Vec<u8> {
    let inputs = vec![
        Port::of("inputs", INT64, [Dimension::free("active")]),
        Port::of("moves", INT64, [Dimension::free("legal"), Dimension::fixed(3)]),
    ];
    let proto = proto::Graph { name: file.architecture().to_owned(), inputs, ..Default::default() };
    let mut writer = Writer { proto, weights: &file.tensors };
    let trunk = writer.sparse_trunk();
    let value = writer.sparse_value(&trunk);
    let policy = writer.sparse_policy(&trunk);
    writer.output("value", &value, Dimension::fixed(3));
    writer.output("policy", &policy, Dimension::free("legal"));
    model(file, writer.proto.encode_to_vec(), OPERATOR_SET)
}

impl Writer<'_> {
    fn sparse_trunk(&mut self) -> String {
        let table = self.weight("trunk.weight");
        // The padding, -1, gathers the last row, which its factor of 0 then cancels.
        let rows = self.apply("Gather", &[&table, "inputs"]);
        let zero = self.list(&[0]);
        let is_active = self.apply("GreaterOrEqual", &["inputs", &zero]);
        let factors = self.apply_with("Cast", &[&is_active], vec![integer("to", FLOAT.into())]);
        let factors = self.reshape(&factors, &[0, 1, -1]);
        let sums = self.apply("MatMul", &[&factors, &rows]);
        let sums = self.reshape(&sums, &[0, -1]);
        let sums = self.add_weight(&sums, "trunk.bias");
        let [min, max] = [0.0, 1.0].map(|limit| self.number(limit));
        self.apply("Clip", &[&sums, &min, &max])
    }

    fn sparse_value(&mut self, trunk: &str) -> String {
        let hidden = self.linear(trunk, "value.hidden");
        let hidden = self.apply("Relu", &[&hidden]);
        let output = self.linear(&hidden, "value.output");
        let skip = self.product(trunk, "value.skip");
        self.apply("Add", &[&output, &skip])
    }

    fn sparse_policy(&mut self, trunk: &str) -> String {
        let products = self.product(trunk, "policy");
        let [arrival, departure, kind] = [0, 1, 2].map(|part| {
            let column = self.slice("moves", part, 1);
            self.reshape(&column, &[0, -1])
        });
        let [arrival, departure] = [arrival, departure]
            .map(|rows| self.apply_with("GatherElements", &[&products, &rows], vec![integer("axis", 1)]));
        let biases = self.weight("policy.bias");
        let bias = self.apply("Gather", &[&biases, &kind]);
        let sum = self.apply("Add", &[&arrival, &departure]);
        self.apply("Add", &[&sum, &bias])
    }
}
