//! Long calls. The work runs on other threads without the GIL, while the calling thread watches for Ctrl-C and runs
//! the Python evaluators. So an evaluator sees its caller's thread-local state, and its exception reaches its caller.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam::channel::{self, Receiver, Sender};
use lojfer_eval::batching::{Answers, Device, Service};
use lojfer_eval::planes::{Encoder, MOVE_OUTPUTS, Packed};
use lojfer_eval::sparse::SparseEncoder;
use lojfer_eval::{Batch, EvalError, Evaluator, Model, Needs, NetworkFile, Placement};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::answers::read_answers;
use crate::encode::Inputs;
use crate::errors::{failed, invalid};
use crate::planes;
use crate::sparse::SparseRequests;

const SIGNAL_POLL: Duration = Duration::from_millis(50);

/// A Python callable that evaluates positions.
pub struct PythonEvaluator {
    pub callable: Py<PyAny>,
    pub inputs: Inputs,
    pub placement: Placement,
}

/// Work for the calling thread.
type Call = Box<dyn FnOnce(Python) -> PyResult<Answers> + Send>;

enum Message {
    Evaluate { call: Call, reply: Sender<Answers> },
    Done,
}

/// Passes a batch on to the calling thread.
#[derive(Clone)]
struct Forward<E> {
    evaluator: Arc<PythonEvaluator>,
    encoder: E,
    sender: Sender<Message>,
}

impl<E> Forward<E> {
    fn ask(&self, call: Call) -> Result<Answers, EvalError> {
        let (reply, answer) = channel::bounded(1);
        self.sender.send(Message::Evaluate { call, reply }).ok();
        answer.recv().map_err(|_| EvalError("the call was stopped".to_owned()))
    }
}

impl Device for Forward<&'static dyn Encoder> {
    fn evaluate(&mut self, _: &Arc<NetworkFile>, inputs: &Packed, answers: &mut Answers) -> Result<(), EvalError> {
        let Self { evaluator, encoder, .. } = self.clone();
        let inputs = inputs.clone();
        *answers = self.ask(Box::new(move |py| evaluate(evaluator.callable.bind(py), encoder, &inputs)))?;
        Ok(())
    }
}

impl Evaluator for Forward<SparseEncoder> {
    fn needs(&self) -> Needs {
        Needs::batched(self.evaluator.placement.batch_size, 0)
    }

    fn evaluate(&mut self, batch: &mut Batch) -> Result<(), EvalError> {
        if batch.is_empty() {
            return Ok(());
        }
        let request = |index| (batch.frames(index)[0].position, batch.policy(index).0.to_vec());
        let (positions, moves) = (0..batch.len()).map(request).unzip();
        let requests = SparseRequests { positions, moves };
        let Self { evaluator, encoder, .. } = self.clone();
        let answers = self.ask(Box::new(move |py| requests.answer(evaluator.callable.bind(py), &encoder)))?;
        let mut logits = answers.logits.as_slice();
        for (index, &value) in answers.values.iter().enumerate() {
            let own = logits.split_off(..batch.policy(index).0.len()).expect("each move has a logit");
            batch.answer(index, value, own);
        }
        Ok(())
    }
}

/// Tells the calling thread that the work is over, even if it panicked.
struct DoneGuard(Sender<Message>);

impl Drop for DoneGuard {
    fn drop(&mut self) {
        self.0.send(Message::Done).ok();
    }
}

/// The calling thread's side of one long call.
pub struct Host<'py> {
    py: Python<'py>,
    sender: Sender<Message>,
    messages: Receiver<Message>,
}

fn evaluate(callable: &Bound<PyAny>, encoder: &'static dyn Encoder, inputs: &Packed) -> PyResult<Answers> {
    let outputs = callable.call1((planes::expand(inputs, encoder).into_pyarray(callable.py()),))?;
    let mut moves = inputs.moves.as_slice();
    let columns = inputs.move_counts.iter().map(|&count| {
        let own = moves.split_off(..count).expect("the counts add up to the moves");
        own.iter().map(|&output| usize::from(output))
    });
    read_answers(&outputs, MOVE_OUTPUTS, columns)
}

/// Answers requests until the work is done or Python raises an exception. It owns `messages`, because dropping them
/// frees any thread that waits for an answer.
fn serve(py: Python, messages: Receiver<Message>) -> PyResult<()> {
    loop {
        match py.detach(|| messages.recv_timeout(SIGNAL_POLL)) {
            Ok(Message::Done) => return Ok(()),
            Ok(Message::Evaluate { call, reply }) => {
                let answers = call(py)?;
                if !answers.logits.iter().all(|logit| logit.is_finite()) {
                    return Err(invalid("the evaluator gave a legal move a logit that is not finite"));
                }
                reply.send(answers).ok();
            }
            Err(_) => {}
        }
        py.check_signals()?;
    }
}

impl<'py> Host<'py> {
    pub fn new(py: Python<'py>) -> Self {
        let (sender, messages) = channel::unbounded();
        Self { py, sender, messages }
    }

    /// A Python evaluator as a model, which answers only during [`run`](Self::run).
    pub fn model(&self, evaluator: &Arc<PythonEvaluator>) -> PyResult<Arc<dyn Model>> {
        let sender = self.sender.clone();
        match evaluator.inputs.clone() {
            Inputs::Sparse(encoder) => Ok(Arc::new(Forward { evaluator: Arc::clone(evaluator), encoder, sender })),
            Inputs::Planes(encoder) => {
                let device = Forward { evaluator: Arc::clone(evaluator), encoder, sender };
                let service = Service::start(vec![Box::new(device)], encoder, &evaluator.placement).map_err(failed)?;
                Ok(service.model(NetworkFile::default()))
            }
        }
    }

    /// `work` must return soon after its flag is set.
    pub fn run<T: Send>(self, work: impl FnOnce(&AtomicBool) -> PyResult<T> + Send) -> PyResult<T> {
        let Self { py, sender, messages } = self;
        let stop = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let worker = scope.spawn(|| {
                let _done = DoneGuard(sender);
                work(&stop)
            });
            let served = serve(py, messages);
            stop.store(true, Ordering::Relaxed);
            let outcome = py.detach(|| worker.join());
            served?;
            outcome.map_err(|_| failed("a worker thread panicked"))?
        })
    }
}
