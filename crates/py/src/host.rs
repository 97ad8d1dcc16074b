//! Long calls. The work runs on other threads without the GIL, while the calling thread watches for Ctrl-C and runs
//! the Python evaluators. So an evaluator sees its caller's thread-local state, and its exception reaches its caller.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam::channel::{self, Receiver, Sender};
use lojfer_eval::batching::{Answers, Device, Service};
use lojfer_eval::planes::{Encoder, MOVE_OUTPUTS, Packed};
use lojfer_eval::{EvalError, Model, NetworkFile, Placement, Wdl};
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::{encode, failed, invalid};

const SIGNAL_POLL: Duration = Duration::from_millis(50);

enum Message {
    Evaluate { callable: usize, inputs: Packed, reply: Sender<Answers> },
    Done,
}

/// Passes a batch on to the calling thread.
struct Forward(usize, Sender<Message>);

impl Device for Forward {
    fn evaluate(&mut self, _: &Arc<NetworkFile>, inputs: &Packed, answers: &mut Answers) -> Result<(), EvalError> {
        let (reply, answer) = channel::bounded(1);
        self.1.send(Message::Evaluate { callable: self.0, inputs: inputs.clone(), reply }).ok();
        *answers = answer.recv().map_err(|_| EvalError("the call was stopped".to_owned()))?;
        Ok(())
    }
}

/// Tells the calling thread that the work is over, even if it panicked.
struct Farewell(Sender<Message>);

impl Drop for Farewell {
    fn drop(&mut self) {
        self.0.send(Message::Done).ok();
    }
}

pub struct Host<'py> {
    py: Python<'py>,
    callables: Vec<(Bound<'py, PyAny>, &'static dyn Encoder)>,
    queue: (Sender<Message>, Receiver<Message>),
}

/// The Python side has checked the arrays' shapes.
fn ask(callable: &Bound<PyAny>, encoder: &dyn Encoder, inputs: &Packed) -> PyResult<Answers> {
    let given = callable.call1((encode::planes(inputs, encoder).into_pyarray(callable.py()),))?;
    let (values, policy): (PyReadonlyArray2<f32>, PyReadonlyArray2<f32>) = given.extract()?;
    let (values, policy, rows) = (values.as_array(), policy.as_array(), inputs.move_counts.len());
    if (values.dim(), policy.dim()) != ((rows, 3), (rows, MOVE_OUTPUTS)) {
        return Err(invalid("the evaluator's arrays have the wrong shapes"));
    }
    let (mut answers, mut moves) = (Answers::default(), inputs.moves.iter());
    for (row, &count) in inputs.move_counts.iter().enumerate() {
        answers.values.push(Wdl { win: values[(row, 0)], draw: values[(row, 1)], loss: values[(row, 2)] });
        answers.logits.extend(moves.by_ref().take(count).map(|&output| policy[(row, usize::from(output))]));
    }
    match answers.logits.iter().all(|logit| logit.is_finite()) {
        true => Ok(answers),
        false => Err(invalid("the evaluator gave a legal move a logit that is not finite")),
    }
}

impl<'py> Host<'py> {
    pub fn new(py: Python<'py>) -> Self {
        Self { py, callables: Vec::new(), queue: channel::unbounded() }
    }

    /// A model that works while [`run`](Self::run) does.
    pub fn model(
        &mut self,
        callable: &Py<PyAny>,
        encoder: &'static dyn Encoder,
        placement: &Placement,
    ) -> PyResult<Arc<dyn Model>> {
        let device = Forward(self.callables.len(), self.queue.0.clone());
        self.callables.push((callable.bind(self.py).clone(), encoder));
        let weights = NetworkFile { network: ().into(), encoder: String::new(), tensors: Default::default() };
        Ok(Service::start(vec![Box::new(device)], encoder, placement).map_err(failed)?.model(weights))
    }

    /// `work` must return soon after its flag is set.
    pub fn run<T: Send>(self, work: impl FnOnce(&AtomicBool) -> PyResult<T> + Send) -> PyResult<T> {
        let (Self { py, callables, queue: (sender, messages) }, stop) = (self, AtomicBool::new(false));
        std::thread::scope(|scope| {
            let worker = scope.spawn(|| (Farewell(sender), work(&stop)).1);
            let serve = move || loop {
                match py.detach(|| messages.recv_timeout(SIGNAL_POLL)) {
                    Ok(Message::Done) => return PyResult::Ok(()),
                    Ok(Message::Evaluate { callable, inputs, reply }) => {
                        reply.send(ask(&callables[callable].0, callables[callable].1, &inputs)?).ok();
                    }
                    Err(_) => {}
                }
                py.check_signals()?;
            };
            // The queue goes with the closure, which frees any thread that waits for an answer.
            let served = Some(serve).map_or(Ok(()), |serve| serve());
            stop.store(true, Ordering::Relaxed);
            let outcome = py.detach(|| worker.join());
            served?;
            outcome.map_err(|_| failed("a worker thread panicked"))?
        })
    }
}
