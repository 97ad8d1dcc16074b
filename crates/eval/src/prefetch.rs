//! Hints that start to fetch memory before it is needed. They change no result.

const CACHE_LINE: usize = 64;

/// Stable Rust has the instruction only for x86-64.
#[inline(always)]
fn prefetch_address(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction, which takes any address and changes no memory.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// So many bytes from the start of a cache line.
#[inline(always)]
pub fn prefetch_lines(start: *const u8, bytes: usize) {
    let mut offset = 0;
    while offset < bytes {
        prefetch_address(start.wrapping_add(offset));
        offset += CACHE_LINE;
    }
}

#[inline(always)]
fn prefetch_bytes(start: *const u8, bytes: usize) {
    let misalignment = start.addr() % CACHE_LINE;
    prefetch_lines(start.wrapping_sub(misalignment), misalignment + bytes);
}

/// The cache line in which a value begins.
#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    prefetch_address(std::ptr::from_ref(value).cast());
}

/// All of a value.
#[inline(always)]
pub fn prefetch_all<T: ?Sized>(value: &T) {
    prefetch_bytes(std::ptr::from_ref(value).cast(), size_of_val(value));
}

/// The last `count` of `items`, and the room of `more` after them.
#[inline(always)]
pub fn prefetch_end<T>(items: &[T], count: usize, more: usize) {
    let end = &items[items.len().saturating_sub(count)..];
    prefetch_bytes(end.as_ptr().cast(), size_of_val(end) + more * size_of::<T>());
}
