//! libtorch's own AdamW, which makes one pass over the parameters where its separate operations make six. tch has no
//! binding for it, so it is called by name through libtorch's stable C interface.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

use tch::{Kind, Tensor};

use super::{BETA_1, BETA_2, EPSILON};

/// An argument: the bits of a number, a switch or a handle. 0 is also `None`.
type Argument = u64;

/// The version of the interface that these arguments follow: 2.10.
const INTERFACE: u64 = 2 << 56 | 10 << 48;

/// Parts are whole multiples of this, so that the kernel treats each number alike however a tensor is split.
const PART_FLOATS: usize = 4096;

unsafe extern "C" {
    fn aoti_torch_new_tensor_handle(tensor: *const c_void, handle: *mut *mut c_void) -> i32;
    fn torch_new_list_reserve_size(size: usize, list: *mut *mut c_void) -> i32;
    fn torch_list_push_back(list: *mut c_void, item: Argument) -> i32;
    fn torch_call_dispatcher(name: *const c_char, overload: *const c_char, stack: *mut Argument, version: u64) -> i32;
}

/// A failure panics, as in tch.
fn check(code: i32) {
    assert!(code == 0, "its AdamW step ended with the code {code}");
}

/// A list of new handles to the tensors, which the call that takes it frees.
fn list<'a>(tensors: impl ExactSizeIterator<Item = &'a Tensor>) -> Argument {
    let mut list = null_mut();
    let mut handle = null_mut();
    // SAFETY: tch's pointer and the interface's handle both point to an `at::Tensor`, and each result is checked.
    unsafe {
        check(torch_new_list_reserve_size(tensors.len(), &mut list));
        for tensor in tensors {
            check(aoti_torch_new_tensor_handle(tensor.as_ptr().cast(), &mut handle));
            check(torch_list_push_back(list, handle as Argument));
        }
    }
    list as Argument
}

/// In the kernel's order: a parameter, its gradient, and Adam's first and second moments.
pub(super) struct Operands([Tensor; 4]);

// SAFETY: through a shared reference it only makes views, which libtorch allows on several threads at once.
unsafe impl Sync for Operands {}

impl Operands {
    /// The kernel walks their memory side by side, so they must be contiguous and of one size and kind.
    pub fn new(tensors: [&Tensor; 4]) -> Self {
        let is_alike = |tensor: &&Tensor| tensor.numel() == tensors[0].numel() && tensor.kind() == tensors[0].kind();
        assert!(tensors.iter().all(is_alike), "a gradient is unlike its parameter, of size {:?}", tensors[0].size());
        assert!(tensors.iter().all(|tensor| tensor.is_contiguous()), "parameter {:?} has gaps", tensors[0].size());
        Self(tensors.map(|tensor| tensor.view(-1)))
    }

    /// The `index`th of `count` nearly equal parts, unless that is empty.
    pub fn part(&self, index: usize, count: usize) -> Option<Self> {
        let size = self.0[0].numel();
        let part_size = size.div_ceil(count).next_multiple_of(PART_FLOATS);
        let start = index * part_size;
        if start >= size {
            return None;
        }
        let length = part_size.min(size - start);
        Some(Self(self.0.each_ref().map(|tensor| tensor.narrow(0, start as i64, length as i64))))
    }
}

/// Takes the `step`th step, counted from 1.
pub(super) fn adamw(operands: &[Operands], step: u64, rate: f64, weight_decay: f64) {
    let Some(Operands([first, ..])) = operands.first() else { return };
    let step = Tensor::full([1], step as f64, (Kind::Float, first.device()));
    let lists = [0, 1, 2, 3].map(|role| list(operands.iter().map(|Operands(tensors)| &tensors[role])));
    let no_maxima = list(std::iter::empty());
    let steps = list(operands.iter().map(|_| &step));
    let numbers = [rate, BETA_1, BETA_2, weight_decay, EPSILON].map(f64::to_bits);
    // No AMSGrad, no ascent, and neither tensor of loss scaling.
    let mut stack = [&lists[..], &[no_maxima, steps], &numbers, &[0; 4]].concat();
    // SAFETY: the stack has the operation's fifteen arguments in their order, and it returns nothing.
    check(unsafe {
        torch_call_dispatcher(c"aten::_fused_adamw_".as_ptr(), c"".as_ptr(), stack.as_mut_ptr(), INTERFACE)
    });
}
