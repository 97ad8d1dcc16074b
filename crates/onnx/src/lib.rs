//! Plays ONNX models on the CPU, through the RTen runtime: `.onnx` files, and the networks of users' PyTorch modules.
//!
//! A model takes planes `[N, C, 8, 8]`, where `C` tells the encoder. Its outputs are `value` and `policy`.
//! Start reading at [`load_file`]. Programs load models of every kind through `lojfer-models`.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use lojfer_eval::batching::{Answers, Device, Service};
use lojfer_eval::planes::{Encoder, Encoding, MOVE_OUTPUTS, Packed};
use lojfer_eval::{EvalError, FileError, Model, NetworkFile, Placement, Precision, Wdl};
use lojfer_rules::Rules;
use rten::{Dimension, LoadError, NodeId, RunOptions, ThreadPool, Value};

/// How far rounding may take a single value beyond -1 or 1.
const VALUE_TOLERANCE: f32 = 0.01;

/// An `.onnx` file, ready for search, and the rules that its metadata name. The runtime opens it by its path, since
/// weights may lie in files beside it.
pub fn load_file(path: &Path, placement: &Placement) -> Result<(Arc<dyn Model>, Rules), FileError> {
    let runtime = rten::Model::load_file(path);
    let description = runtime.as_ref().ok().and_then(|runtime| runtime.metadata().get("network")?.parse().ok());
    let rules = NetworkFile::rules_in(&description.unwrap_or_default())?;
    Ok((start(runtime, placement)?, rules))
}

/// The network of a PyTorch module, ready for search.
pub fn load_module(file: &NetworkFile, placement: &Placement) -> Result<Arc<dyn Model>, FileError> {
    start(rten::Model::load(lojfer_deep::onnx::export_module(file)?), placement)
}

fn start(runtime: Result<rten::Model, LoadError>, placement: &Placement) -> Result<Arc<dyn Model>, FileError> {
    let is_on_cpu = matches!(placement.device.as_str(), "auto" | "cpu");
    let is_f32 = matches!(placement.precision, Precision::Auto | Precision::F32);
    if !is_on_cpu || !is_f32 {
        return Err(mismatch("an ONNX graph plays on the `cpu` and in `f32` only"));
    }
    let runtime = runtime.map_err(|error| mismatch(format!("its graph cannot be loaded: {error}")))?;
    let graph = Arc::new(Graph::new(runtime)?);
    let threads = if placement.threads > 0 { placement.threads } else { lojfer_eval::cores() };
    let executors: Vec<_> = (0..threads).map(|_| Executor::new(&graph)).collect();
    executors[0].trial_run().map_err(|error| mismatch(error.0))?;
    let executors = executors.into_iter().map(|executor| Box::new(executor) as _).collect();
    let service = Service::start(executors, graph.encoder, placement).map_err(|error| mismatch(error.0))?;
    // The runtime has the weights, so the service is given none.
    Ok(service.model(NetworkFile::default()))
}

fn mismatch(problem: impl Display) -> FileError {
    FileError::Mismatch(problem.to_string())
}

fn channels(encoder: &dyn Encoder) -> usize {
    let (bit_planes, constant_planes) = encoder.planes();
    bit_planes + constant_planes
}

/// A model whose input and outputs have been found.
struct Graph {
    runtime: rten::Model,
    encoder: &'static dyn Encoder,
    planes: NodeId,
    value: NodeId,
    policy: NodeId,
}

impl Graph {
    fn new(runtime: rten::Model) -> Result<Self, FileError> {
        let shape = runtime.input_shape(0).unwrap_or_default();
        let encoders = [Encoding::Compact, Encoding::AlphaZero].map(Encoding::encoder);
        let fits = |encoder: &&dyn Encoder| shape.get(1..) == Some(&[channels(*encoder), 8, 8].map(Dimension::Fixed));
        let (&[planes], Some(encoder)) = (runtime.input_ids(), encoders.into_iter().find(fits)) else {
            return Err(mismatch("a player's graph has one input, of the shape [N, 32, 8, 8] or [N, 119, 8, 8]"));
        };
        if matches!(shape[0], Dimension::Fixed(_)) {
            return Err(mismatch("its batch size is fixed; export it with a dynamic first dimension"));
        }
        let output = |name: &str| runtime.find_node(name).ok_or_else(|| mismatch(format!("it has no output `{name}`")));
        Ok(Self { encoder, planes, value: output("value")?, policy: output("policy")?, runtime })
    }
}

/// Runs the graph for one of the service's threads.
struct Executor {
    graph: Arc<Graph>,
    pool: Arc<ThreadPool>,
}

fn failed(error: impl Display) -> EvalError {
    EvalError(format!("the graph cannot be run: {error}"))
}

impl Executor {
    fn new(graph: &Arc<Graph>) -> Self {
        Self { graph: Arc::clone(graph), pool: Arc::new(ThreadPool::with_num_threads(1)) }
    }

    /// Finds a graph's faults before its first game.
    fn trial_run(&self) -> Result<(), EvalError> {
        let inputs = Packed::starting_positions(self.graph.encoder, 2);
        self.forward(&inputs, &mut Answers::default())
    }

    fn forward(&self, inputs: &Packed, answers: &mut Answers) -> Result<(), EvalError> {
        let graph = &self.graph;
        let rows = inputs.move_counts.len();
        let shape = [rows, channels(graph.encoder), 8, 8];
        let mut planes = vec![0.0; shape.iter().product()];
        inputs.expand(graph.encoder, &mut planes);
        let planes = Value::from_shape(shape, planes).map_err(failed)?;
        let options = RunOptions::default().with_thread_pool(Some(Arc::clone(&self.pool)));
        let outputs =
            graph.runtime.run_n(vec![(graph.planes, planes.into())], [graph.value, graph.policy], Some(options));
        let [value, policy] = outputs.map_err(failed)?;

        let as_matrix = value.clone().into_shape_vec::<f32, 2>();
        let as_column = |_| value.into_shape_vec().map(|([count], values)| ([count, 1], values));
        match as_matrix.or_else(as_column) {
            Ok((shape, logits)) if shape == [rows, 3] => {
                answers.values.extend(logits.as_chunks().0.iter().map(|&logits| Wdl::from_logits(logits)));
            }
            Ok((shape, numbers)) if shape == [rows, 1] => {
                // A single number is AlphaZero's value, from -1 to 1.
                if let Some(number) = numbers.iter().find(|number| number.abs() > 1.0 + VALUE_TOLERANCE) {
                    return Err(failed(format!("its `value` is {number}, which is not from -1 to 1")));
                }
                let chances = |number: &f32| Wdl::from_score((1.0 + number.clamp(-1.0, 1.0)) / 2.0, 0.0);
                answers.values.extend(numbers.iter().map(chances));
            }
            _ => return Err(failed("`value` is not floats of the shape [N, 3] or [N]")),
        }

        let policy = policy.into_shape_vec::<f32, 2>().ok().filter(|(shape, _)| *shape == [rows, MOVE_OUTPUTS]);
        let (_, logits) = policy.ok_or_else(|| failed("`policy` is not floats of the shape [N, 4672]"))?;
        let mut moves = inputs.moves.iter();
        for (row, &count) in logits.chunks(MOVE_OUTPUTS).zip(&inputs.move_counts) {
            answers.logits.extend(moves.by_ref().take(count).map(|&output| row[usize::from(output)]));
        }
        Ok(())
    }
}

impl Device for Executor {
    fn evaluate(&mut self, _: &Arc<NetworkFile>, inputs: &Packed, answers: &mut Answers) -> Result<(), EvalError> {
        self.forward(inputs, answers)
    }
}
