//! Huge pages for large blocks, as NumPy asks for its own arrays.
//!
//! Most Linux systems give them only on request. Without them, a long call spends up to half of
//! its time on page faults and missed address translations.

use std::alloc::{GlobalAlloc, Layout, System};

const HUGE_PAGE: usize = 2 << 20;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

struct HugePages;

#[inline]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= HUGE_PAGE && !block.is_null() {
        // SAFETY: the block is a live one from `malloc`, and this advice changes no contents.
        unsafe {
            // Advice for part of a mapping would split it, and growing it would then need a copy.
            let before = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let len = before + libc::malloc_usable_size(block.cast());
            libc::madvise(block.wrapping_sub(before).cast(), len, libc::MADV_HUGEPAGE);
        }
    }
    block
}

/// Before a very large block is mapped, returns freed small ones to the system. `malloc` would
/// keep them, though it cannot use them for that block.
#[inline]
fn make_way(size: usize) {
    #[cfg(target_env = "gnu")]
    if size >= 64 * HUGE_PAGE {
        // SAFETY: it touches only memory that is free.
        unsafe { libc::malloc_trim(0) };
    }
    let _ = size;
}

// SAFETY: every call goes to the system's allocator, with the caller's own guarantees.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(System.alloc(layout), layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        make_way(layout.size());
        // A table of zeros may stay mostly untouched, and then small pages take less memory.
        System.alloc_zeroed(layout)
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        advised(System.realloc(block, layout, size), size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        System.dealloc(block, layout)
    }
}
