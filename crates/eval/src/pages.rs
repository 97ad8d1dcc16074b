//! Memory for large tables that are read at random: weights, and a search's hash tables.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use bytemuck::Zeroable;

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// It may be padding, or part of an atomic.
type Byte = UnsafeCell<MaybeUninit<u8>>;

/// A slice that starts as zeros and at a cache line. A large one lies on huge pages where the system has them, which
/// spares the processor's address translation. The system gives it memory only as it is touched.
pub struct Pages<T> {
    /// Bytes, since the allocator would touch all the memory of a type that is aligned more strictly.
    bytes: Box<[Byte]>,
    start: usize,
    len: usize,
    items: PhantomData<T>,
}

// SAFETY: the bytes are reached only as a slice of `T`.
unsafe impl<T: Sync> Sync for Pages<T> {}

impl<T: Zeroable> Pages<T> {
    /// `None` if the system refuses that much memory.
    pub fn try_zeroed(len: usize) -> Option<Self> {
        const { assert!(align_of::<T>() <= CACHE_LINE && !std::mem::needs_drop::<T>()) };
        let size = len.checked_mul(size_of::<T>())?;
        let alignment = if size >= HUGE_PAGE / 2 { HUGE_PAGE } else { CACHE_LINE };
        let size = size.checked_next_multiple_of(alignment)?;
        let bytes: Box<[Byte]> = bytemuck::try_zeroed_slice_box(size.checked_add(alignment)?).ok()?;
        let start = bytes.as_ptr().addr().wrapping_neg() % alignment;
        let mut pages = Self { bytes, start, len, items: PhantomData };
        if alignment == HUGE_PAGE {
            ask_for_huge_pages(pages.bytes[start..].as_mut_ptr().cast(), size);
        }
        Some(pages)
    }

    /// # Panics
    /// If the system refuses that much memory.
    pub fn zeroed(len: usize) -> Self {
        Self::try_zeroed(len).expect("out of memory")
    }
}

#[cfg(all(feature = "huge-pages", target_os = "linux"))]
fn ask_for_huge_pages(start: *mut u8, size: usize) {
    // SAFETY: this advice changes no memory. A system without huge pages refuses it, and nothing is lost.
    unsafe { rustix::mm::madvise(start.cast(), size, rustix::mm::Advice::LinuxHugepage) }.ok();
}

#[cfg(not(all(feature = "huge-pages", target_os = "linux")))]
fn ask_for_huge_pages(_: *mut u8, _: usize) {}

impl<T> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: from `start` on the bytes are aligned for `T` and hold `len` of them, which began as valid zeros.
        unsafe { std::slice::from_raw_parts(self.bytes.as_ptr().add(self.start).cast(), self.len) }
    }
}

impl<T> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.bytes.as_mut_ptr().add(self.start).cast(), self.len) }
    }
}

impl<T> std::fmt::Debug for Pages<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Pages({})", self.len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_are_aligned_zeros_and_an_impossible_size_is_refused() {
        for (len, alignment) in [(0, CACHE_LINE), (3, CACHE_LINE), (300_001, HUGE_PAGE)] {
            let mut pages = Pages::<u64>::zeroed(len);
            assert_eq!((pages.len(), pages.as_ptr().addr() % alignment), (len, 0));
            assert!(pages.iter().all(|&item| item == 0));
            pages.fill(7);
            assert_eq!(pages.iter().sum::<u64>(), 7 * len as u64);
        }
        assert!(Pages::<u64>::try_zeroed(usize::MAX / 8).is_none());
    }
}
