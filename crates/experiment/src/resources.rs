//! What a plan names outside itself, loaded for one launch: its opening book, its value target and its Python code.

use std::sync::Arc;

use lojfer_arena::Openings;
use lojfer_eval::Placement;
use lojfer_learn::{Inference, Learner, NetworkSettings};
use lojfer_selfplay::Opening;

use crate::labels::Labeller;
use crate::python::{self, CodeName, Host, PythonLearner};
use crate::{Observer, Plan, RunError, Targets};

pub(crate) struct Resources {
    pub book: Arc<[Opening]>,
    pub labeller: Labeller,
    /// The process that runs the user's Python code, if there is any.
    pub host: Option<Arc<Host>>,
}

impl Resources {
    /// Reads the book, and has Python import and build what the plan names.
    pub fn load(plan: &Plan, targets: &Targets, observer: &mut dyn Observer) -> Result<Self, RunError> {
        let mut book = Arc::default();
        if !plan.run.book.is_empty() {
            let skipped = &mut |message: String| observer.notice(&message);
            book = Openings::from_book(plan.run.book.as_ref(), plan.run.rules, 0, skipped)?.into_lines().into();
        }
        let mut host = None;
        if plan.is_module() || !code_names(plan).is_empty() {
            let mut keys = lojfer_search::keys::of(plan);
            keys["training"]["threads"] = plan.threads().learners.into();
            keys["training"]["auxiliary_heads"] = serde_json::json!(plan.training.auxiliary_heads.list());
            host = Some(Arc::new(Host::start(&keys, plan.run.code_seconds)?));
        }
        Ok(Self { book, labeller: Labeller::new(&plan.replay, targets, host.as_ref()), host })
    }

    /// The plan's learner, untrained.
    pub fn learner(&self, plan: &Plan) -> Result<Box<dyn Learner>, RunError> {
        Ok(match (&plan.network, &self.host) {
            (NetworkSettings::Module(module), Some(host)) => {
                Box::new(PythonLearner::of_module(host, module, &plan.training)?)
            }
            (NetworkSettings::Sparse(shape), Some(host)) if plan.learns_in_python() => {
                Box::new(PythonLearner::of_sparse(host, shape, &plan.training)?)
            }
            _ => Box::new(plan.trainer(plan.threads().learners, plan.run.seed)?),
        })
    }

    pub fn models(&self, network: &NetworkSettings, placement: &Placement) -> Result<Inference, RunError> {
        Ok(match (network, &self.host) {
            (NetworkSettings::Module(module), Some(host)) => {
                Inference::of_service(python::serve(host, module.encoder, placement)?)
            }
            _ => Inference::start(network, placement)?,
        })
    }
}

/// All the Python code that a plan names.
pub(crate) fn code_names(plan: &Plan) -> Vec<CodeName> {
    let mut names = vec![("training.loss", plan.training.loss.as_str())];
    names.push(("training.model", &plan.training.model));
    names.push(("run.starts", &plan.run.starts));
    names.push(("run.on_generation", &plan.run.on_generation));
    if plan.replay.has_python_target() {
        names.push(("replay.value_target", &plan.replay.value_target));
    }
    if let NetworkSettings::Module(module) = &plan.network {
        names.push(("network.module", &module.module));
        names.push(("network.extra_inputs", &module.extra_inputs));
    }
    names.retain(|(_, name)| !name.is_empty());
    names.into_iter().map(|(key, name)| CodeName { key, name: name.to_owned() }).collect()
}

/// Where self-play runs: under `auto`, on all GPUs. Each takes batches as fast as it can, so the one that trains takes
/// fewer.
pub(crate) fn selfplay_placement(plan: &Plan) -> Placement {
    let mut placement = plan.placement();
    if placement.device == "auto"
        && plan.is_deep()
        && let (gpus, _) = lojfer_learn::usable_gpus()
        && !gpus.is_empty()
    {
        placement.device = gpus.join("+");
    }
    placement
}
