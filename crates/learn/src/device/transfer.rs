//! Copies to and from a device, and the streams that order its work.

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};
use tch::kind::Element;
use tch::{Cuda, Kind, Tensor};

use super::{Device, FastPath, Hardware, cuda};

/// PyTorch does not promise that two threads may use MPS at once.
static MPS: ReentrantMutex<()> = ReentrantMutex::new(());

impl Device {
    fn pins_copies(self) -> bool {
        matches!(self.hardware, Hardware::Cuda(_)) && self.uses(FastPath::PinnedCopies)
    }

    /// Starts to copy numbers to the device. From pinned memory that does not wait for the work ahead of it.
    pub fn upload<T: Element>(self, values: &[T]) -> Tensor {
        let host = Tensor::from_slice(values);
        let on_device = if self.pins_copies() {
            // libtorch keeps the pinned block until the copy is done.
            host.internal_pin_memory(self.torch()).to_device_(self.torch(), T::KIND, true, false)
        } else {
            host.to(self.torch())
        };
        self.copied(on_device)
    }

    /// The same for a matrix.
    pub fn upload_rows<T: Element>(self, array: &ndarray::Array2<T>) -> Tensor {
        let values = array.as_slice().expect("batches are contiguous");
        self.upload(values).view([array.nrows() as i64, array.ncols() as i64])
    }

    /// Waits for a tensor of floats, and copies it into `values`.
    pub fn download(self, tensor: &Tensor, values: &mut Vec<f32>) {
        values.resize(tensor.numel(), 0.0);
        if self.pins_copies() {
            // libtorch pins the target of a copy that does not block.
            let host = tensor.to_device_(tch::Device::Cpu, Kind::Float, true, false);
            self.wait();
            host.copy_data(values, tensor.numel());
        } else {
            tensor.copy_data(values, tensor.numel());
        }
    }

    /// Waits for all that has been asked of the device on this thread's stream.
    pub fn wait(self) {
        Tensor::zeros([1], (Kind::Float, self.torch())).double_value(&[0]);
    }
}

/// A queue of work on a device, beside other such queues. Its tensors may be read on another only after a
/// [`wait`](Device::wait).
pub(crate) struct Stream {
    pub device: Device,
    own: Option<cuda::Stream>,
}

/// While it lives, the thread's work goes to a stream.
pub(crate) struct StreamGuard {
    previous: Option<cuda::Stream>,
    _mps_lock: Option<ReentrantMutexGuard<'static, ()>>,
}

impl Stream {
    /// A failure panics, as in tch.
    pub fn new(device: Device) -> Self {
        let Hardware::Cuda(index) = device.hardware else { return Self::current(device) };
        Cuda::cudnn_set_benchmark(device.uses(FastPath::Autotuning));
        let own =
            device.uses(FastPath::Streams).then(|| cuda::Stream::from_pool(index).expect("libtorch gives no stream"));
        Self { device, own }
    }

    /// Whichever stream the calling thread has.
    pub fn current(device: Device) -> Self {
        Self { device, own: None }
    }

    pub fn enter(&self) -> StreamGuard {
        StreamGuard {
            previous: self.own.map(|own| own.make_current().expect("libtorch takes no stream")),
            _mps_lock: (self.device.hardware == Hardware::Mps).then(|| MPS.lock()),
        }
    }
}

impl Drop for StreamGuard {
    fn drop(&mut self) {
        if let Some(previous) = self.previous {
            previous.make_current();
        }
    }
}
