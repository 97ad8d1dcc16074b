//! The threads and the allocator that libtorch works with on the CPU.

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
