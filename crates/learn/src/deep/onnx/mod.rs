//! The deep architectures as ONNX graphs. A test holds them to libtorch's outputs with ONNX Runtime.

mod graph;
mod proto;

use graph::{Graph, integer};
use lojfer_eval::NetworkFile;
use lojfer_eval::planes::MOVE_OUTPUTS;
use prost::Message;

use super::heads::{KEY_WIDTH, attention_places};
use super::shape::{DeepShape, PolicyHead, ResNetShape, TransformerShape};

const IR_VERSION: i64 = 8;
const OPERATOR_SET: i64 = 17;
const INPUT: &str = "planes";

pub(crate) fn export(file: &NetworkFile, shape: DeepShape) -> Vec<u8> {
    let (bit_planes, constant_planes) = shape.encoding().encoder().planes();
    let inputs = vec![proto::Port::new(INPUT, &[bit_planes + constant_planes, 8, 8])];
    let proto = proto::Graph { name: file.architecture().to_owned(), inputs, ..Default::default() };
    let mut graph = Graph { proto, weights: &file.tensors };
    let (tokens, policy) = match shape {
        DeepShape::ResNet(shape) => {
            let image = graph.resnet(&shape);
            let planes = (shape.policy_head == PolicyHead::Planes).then(|| graph.planes_policy(&image));
            (graph.tokens(&image), planes)
        }
        DeepShape::Transformer(shape) => (graph.transformer(&shape), None),
    };
    let (value, policy) = (graph.value(&tokens), policy.unwrap_or_else(|| graph.attention_policy(&tokens)));
    graph.output("value", &value, 3);
    graph.output("policy", &policy, MOVE_OUTPUTS);

    let metadata = [("encoder", file.encoder.clone()), ("network", file.network.to_string())];
    let model = proto::Model {
        ir_version: IR_VERSION,
        producer: format!("Lojfer {}", env!("CARGO_PKG_VERSION")),
        graph: graph.proto,
        operator_set: proto::OperatorSet { version: OPERATOR_SET },
        metadata: metadata.map(|(key, value)| proto::Entry { key: key.to_owned(), value }).into(),
    };
    model.encode_to_vec()
}

impl Graph<'_> {
    fn resnet(&mut self, shape: &ResNetShape) -> String {
        let mut image = self.convolution_relu(INPUT, "stem");
        for index in 0..shape.blocks {
            let name = |part: &str| format!("blocks.{index}.{part}");
            let mut inner = self.convolution_relu(&image, &name("first"));
            if shape.global_pooling && index % 2 == 1 {
                let [mean, most] = ["ReduceMean", "ReduceMax"].map(|operator| self.reduce(operator, &inner, &[2, 3]));
                let both = self.apply_with("Concat", &[&mean, &most], vec![integer("axis", 1)]);
                let pooled = self.linear(&both, &name("pooling"));
                inner = self.over_board("Add", &inner, &pooled);
            }
            let mut branch = self.convolution(&inner, &name("second"));
            if shape.squeeze_excitation {
                let mean = self.reduce("ReduceMean", &branch, &[2, 3]);
                let squeezed = self.linear_relu(&mean, &name("squeeze"));
                let gates = self.linear(&squeezed, &name("excite"));
                let [scale, shift] = [0, 1].map(|half| self.part(&gates, half, shape.channels));
                let scale = self.apply("Sigmoid", &[&scale]);
                branch = self.over_board("Mul", &branch, &scale);
                branch = self.over_board("Add", &branch, &shift);
            }
            let sum = self.apply("Add", &[&branch, &image]);
            image = self.apply("Relu", &[&sum]);
        }
        image
    }

    fn over_board(&mut self, operator: &str, image: &str, channels: &str) -> String {
        let channels = self.reshape(channels, &[0, 0, 1, 1]);
        self.apply(operator, &[image, &channels])
    }

    fn transformer(&mut self, shape: &TransformerShape) -> String {
        let planes = self.tokens(INPUT);
        let embedded = self.linear(&planes, "embedding");
        let mut tokens = self.add_weight(&embedded, "squares");
        for index in 0..shape.layers {
            let name = |part: &str| format!("layers.{index}.{part}");
            let attended = self.attention(&tokens, shape, &name);
            tokens = self.apply("Add", &[&tokens, &attended]);
            let normal = self.layer_norm(&tokens, &name("feed_norm"));
            let wide = self.linear_relu(&normal, &name("widen"));
            let narrow = self.linear(&wide, &name("narrow"));
            tokens = self.apply("Add", &[&tokens, &narrow]);
        }
        self.layer_norm(&tokens, "norm")
    }

    fn attention(&mut self, tokens: &str, shape: &TransformerShape, name: &dyn Fn(&str) -> String) -> String {
        let head_width = shape.width.div_ceil(shape.heads);
        let normal = self.layer_norm(tokens, &name("attention_norm"));
        let projected = self.linear(&normal, &name("query_key_value"));
        let [queries, keys, values] =
            [(0, [0, 2, 1, 3]), (1, [0, 2, 3, 1]), (2, [0, 2, 1, 3])].map(|(index, order)| {
                let part = self.part(&projected, index, shape.heads * head_width);
                let heads = self.reshape(&part, &[0, 64, shape.heads as i64, -1]);
                self.permute(&heads, &order)
            });
        let products = self.apply("MatMul", &[&queries, &keys]);
        let scaled = self.with_number("Div", &products, (head_width as f32).sqrt());
        let logits = self.add_weight(&scaled, &name("square_bias"));
        let shares = self.apply("Softmax", &[&logits]);
        let heads = self.apply("MatMul", &[&shares, &values]);
        let by_square = self.permute(&heads, &[0, 2, 1, 3]);
        let joined = self.reshape(&by_square, &[0, 64, -1]);
        self.linear(&joined, &name("mix"))
    }

    fn value(&mut self, tokens: &str) -> String {
        let squares = self.linear_relu(tokens, "value.squares");
        let board = self.reshape(&squares, &[0, -1]);
        let by_square = self.linear(&board, "value.hidden");
        let mean = self.reduce("ReduceMean", tokens, &[1]);
        let centred = self.with_number("Sub", &mean, 0.5);
        let scaled = self.with_number("Mul", &centred, 4.0);
        let pooled = self.linear(&scaled, "value.pooled");
        let sum = self.apply("Add", &[&by_square, &pooled]);
        let hidden = self.apply("Relu", &[&sum]);
        let outputs = self.linear(&hidden, "value.output");
        self.part(&outputs, 0, 3)
    }

    fn planes_policy(&mut self, image: &str) -> String {
        let hidden = self.convolution_relu(image, "policy.hidden");
        let tokens = self.tokens(&hidden);
        let logits = self.linear(&tokens, "policy.output");
        self.reshape(&logits, &[0, -1])
    }

    fn attention_policy(&mut self, tokens: &str) -> String {
        let (squares, [pairs, origins]) = (self.linear(tokens, "policy.project"), attention_places());
        let [queries, keys] = [0, 1].map(|index| self.part(&squares, index, KEY_WIDTH));
        let keys = self.permute(&keys, &[0, 2, 1]);
        let products = self.apply("MatMul", &[&queries, &keys]);
        let (pairs, origins) = (self.pick(&products, &pairs), self.pick(&squares, &origins));
        let sum = self.apply("Add", &[&pairs, &origins]);
        self.add_weight(&sum, "policy.bias")
    }
}
