//! The memory of tensors on the CPU, as slices.

use tch::{Device, Kind, Tensor};

pub(super) fn zeros(shape: &[usize]) -> Tensor {
    Tensor::zeros(shape.iter().map(|&size| size as i64).collect::<Vec<_>>(), (Kind::Float, Device::Cpu))
}

fn is_plain(tensor: &Tensor) -> bool {
    tensor.kind() == Kind::Float && tensor.device() == Device::Cpu && tensor.is_contiguous() && tensor.numel() > 0
}

pub(super) fn floats(tensor: &Tensor) -> &[f32] {
    assert!(is_plain(tensor));
    // SAFETY: it holds this many floats in host memory, and the fused step writes to no tensor while it is borrowed.
    unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast(), tensor.numel()) }
}

pub(super) fn floats_mut(tensor: &mut Tensor) -> &mut [f32] {
    assert!(is_plain(tensor));
    // SAFETY: as for `floats`; it is used only on tensors whose memory no other borrowed tensor shares.
    unsafe { std::slice::from_raw_parts_mut(tensor.data_ptr().cast(), tensor.numel()) }
}
