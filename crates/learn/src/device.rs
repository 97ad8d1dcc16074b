//! Devices, precisions and threads by name.

use lojfer_eval::{Placement, Precision};
use tch::{Cuda, Device, Kind};

use crate::LearnError;

/// The version of libtorch that this was built for.
pub fn libtorch_version() -> &'static str {
    option_env!("LOJFER_LIBTORCH").unwrap_or("unknown")
}

/// The GPUs that libtorch finds, by the names that configs give them.
pub fn gpus() -> Vec<String> {
    let cuda = (0..Cuda::device_count()).map(|index| format!("cuda:{index}"));
    cuda.chain(tch::utils::has_mps().then(|| "mps".to_owned())).collect()
}

/// A device that is asked for by name must be there: nothing falls back to the CPU but `auto`.
pub(crate) fn named(name: &str) -> Result<Device, LearnError> {
    let gpus = || Cuda::device_count() as usize;
    let missing = |why: String| Err(LearnError::Device(format!("the device `{name}` is not there: {why}")));
    let cuda_index =
        if name == "cuda" { Some(0) } else { name.strip_prefix("cuda:").and_then(|index| index.parse().ok()) };
    match (name, cuda_index) {
        ("cpu", _) => Ok(Device::Cpu),
        ("auto", _) if gpus() > 0 => Ok(Device::Cuda(0)),
        ("auto", _) => Ok(if tch::utils::has_mps() { Device::Mps } else { Device::Cpu }),
        ("mps", _) if tch::utils::has_mps() => Ok(Device::Mps),
        ("mps", _) => missing("libtorch finds no Apple GPU".to_owned()),
        (_, Some(index)) if index < gpus() => Ok(Device::Cuda(index)),
        (_, Some(_)) => missing(format!("libtorch finds {} CUDA devices", gpus())),
        _ => Err(LearnError::Device(format!("`{name}` is not a device; give cpu, cuda:N, mps or auto"))),
    }
}

/// A device for each inference thread. The CPU is listed once for each of its threads: whole batches on single cores
/// need no barriers, and share the cores with a trainer far better than libtorch's own threads do.
pub(crate) fn for_inference(placement: &Placement) -> Result<Vec<Device>, LearnError> {
    let cores = lojfer_eval::cores();
    let cpu_threads = if placement.threads > 0 { placement.threads } else { cores };
    let devices = placement.device.split('+').map(|name| named(name.trim())).collect::<Result<Vec<_>, _>>()?;
    Ok(devices
        .into_iter()
        .flat_map(|device| std::iter::repeat_n(device, if device == Device::Cpu { cpu_threads } else { 1 }))
        .collect())
}

/// The sparse network has only the CPU, and must not seem to run anywhere else.
pub(crate) fn require_cpu(name: &str) -> Result<(), LearnError> {
    let refusal = || LearnError::Device(format!("the sparse network runs on the CPU alone, not on `{name}`"));
    matches!(name, "auto" | "cpu").then_some(()).ok_or_else(refusal)
}

fn cpu_has_bf16() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512bf16");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Gradients would underflow in fp16 without loss scaling, so `auto` never trains in it.
pub(crate) fn kind(precision: Precision, device: Device, training: bool) -> Kind {
    match (precision, device) {
        (Precision::Bf16, _) => Kind::BFloat16,
        (Precision::Fp16, _) => Kind::Half,
        (Precision::Auto, Device::Cpu) if cpu_has_bf16() => Kind::BFloat16,
        (Precision::Auto, Device::Cuda(_)) if training => Kind::BFloat16,
        (Precision::Auto, Device::Cuda(_) | Device::Mps) if !training => Kind::Half,
        _ => Kind::Float,
    }
}

/// Sets how many threads libtorch uses for the calling thread's work. Left alone it takes every core, and fights the
/// self-play workers for them.
pub(crate) fn use_threads(count: usize) {
    // Asking makes libtorch set this thread up now, which it would otherwise do later and so undo the choice.
    if tch::get_num_threads() != count as i32 {
        tch::set_num_threads(count as i32);
    }
}

/// Has the C library keep freed memory. A deep network frees megabytes at each layer, and getting them back from the
/// system costs a page fault for every 4 kB.
pub(crate) fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only set two of the allocator's thresholds, under its own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 20);
    }
}
