//! Makes any architecture into a network to train, a model to play or an ONNX file.

use std::sync::Arc;
use std::time::Duration;

use lojfer_deep::onnx;
use lojfer_eval::batching::Service;
use lojfer_eval::{FileError, Model, NetworkFile, Placement};
use lojfer_models::Loader;
use lojfer_sparse::SparseNetwork;

use crate::deep::inference::Devices;
use crate::deep::{self, Deep};
use crate::device::Device;
use crate::error::{Work, guarded};
use crate::parameters::check_same_shapes;
use crate::sparse::Sparse;
use crate::team::Team;
use crate::{Architecture, Architectures, Custom, LearnError, NetworkSettings, Parameters, TrainingSettings, checks};

impl NetworkSettings {
    /// A network to train, with random weights that follow from `seed`.
    pub(crate) fn build(
        &self,
        training: &TrainingSettings,
        device: Device,
        placement: &Placement,
        team: &Team,
        seed: u64,
    ) -> Result<Box<dyn Architecture>, LearnError> {
        Ok(match self {
            Self::Sparse(shape) => Box::new(Sparse::new(shape.clone(), training, device, team, seed)?),
            Self::Custom(custom) => custom.build(Parameters::new(seed, device.torch())),
            Self::Module(_) => return Err(needs_python()),
            _ => Box::new(Deep::new(self, training, device, placement, seed)?),
        })
    }
}

fn needs_python() -> LearnError {
    LearnError::Device("a PyTorch module is trained in Python, by a run".to_owned())
}

/// Makes models of one architecture from its weights. Those of a deep network share its devices' threads and
/// streams. Keep one for a series of weights: cuDNN tunes its plans anew on each new thread.
pub struct Inference(Backend);

enum Backend {
    Sparse,
    Deep(Devices, Arc<Service>),
    Service(Arc<Service>),
    Custom(Custom, Device),
}

impl Inference {
    /// Starts the threads that `placement` asks for.
    pub fn start(network: &NetworkSettings, placement: &Placement) -> Result<Self, LearnError> {
        network.check_placement(placement)?;
        let backend = match network {
            NetworkSettings::Sparse(_) => Backend::Sparse,
            NetworkSettings::Custom(custom) => Backend::Custom(custom.clone(), Device::named(&placement.device)?),
            NetworkSettings::Module(_) => return Err(needs_python()),
            _ => {
                let devices = Devices::open(network, &Device::all_of(placement)?, placement)?;
                let service = devices.serve(None)?;
                Backend::Deep(devices, service)
            }
        };
        Ok(Self(backend))
    }

    /// Has another runtime play the weights, such as a module's Python.
    pub fn of_service(service: Arc<Service>) -> Self {
        Self(Backend::Service(service))
    }

    /// These weights, ready for search.
    pub fn model(&self, file: NetworkFile) -> Result<Arc<dyn Model>, LearnError> {
        match &self.0 {
            Backend::Sparse => Ok(Arc::new(SparseNetwork::new(&file)?)),
            Backend::Deep(devices, service) => Ok(service.model(devices.load(file)?)),
            Backend::Service(service) => Ok(service.model(file)),
            Backend::Custom(custom, device) => guarded(Work::Play, || {
                let mut network = custom.build(Parameters::new(0, device.torch()));
                check_same_shapes(&file.tensors, &network.export().tensors)?;
                network.model(file)
            })?,
        }
    }
}

impl Architectures {
    /// Makes a stored network ready for search.
    pub fn load(&self, file: &NetworkFile, placement: &Placement) -> Result<Arc<dyn Model>, LearnError> {
        let network = &self.of(file)?;
        network.check_placement(placement)?;
        let Some(blueprint) = network.blueprint() else {
            return Inference::start(network, placement)?.model(file.clone());
        };
        deep::check(file, blueprint)?;
        checks::check_player(network, placement)?;
        let devices = Devices::open(network, &Device::all_of(placement)?, placement)?;
        let weights = devices.load(file.clone())?;
        Ok(devices.serve(Some(&weights))?.model(weights))
    }

    /// A loader that plays all of them.
    pub fn loader(&self) -> Loader {
        let architectures = self.clone();
        Loader::with_deep(move |file, placement| architectures.load(file, placement))
    }
}

/// A deep network's positions a second in libtorch alone, measured for `time`. Self-play can at best come near it.
pub fn forward_rate(file: &NetworkFile, placement: &Placement, time: Duration) -> Result<f64, LearnError> {
    let network = Architectures::default().of(file)?;
    network.blueprint().ok_or_else(|| FileError::Mismatch("it is not a deep network".to_owned()))?;
    Devices::open(&network, &Device::all_of(placement)?, placement)?.forward_rate(file.clone(), time)
}

/// A network as an ONNX model. docs/python.md describes its inputs and outputs.
pub fn to_onnx(file: &NetworkFile) -> Result<Vec<u8>, FileError> {
    if file.architecture() == "module" {
        return onnx::export_module(file);
    }
    let graph = lojfer_deep::graph_of(&file.network)?;
    match Architectures::default().of(file)?.blueprint() {
        Some(blueprint) => deep::check(file, blueprint)?,
        None => drop(SparseNetwork::new(file)?),
    }
    Ok(onnx::export(file, &graph))
}
