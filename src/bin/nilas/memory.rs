//! The command's allocator. When the system refuses memory it ends the process as any other failure does,
//! where Rust would abort.

use mimalloc::MiMalloc;
use std::alloc::{GlobalAlloc, Layout};

/// mimalloc asks for huge pages. Page faults are a sixth of the time with the system's allocator.
pub struct Allocator;

/// mimalloc sets 512 KiB aside for each size in this range, and a small file would use a dozen sizes once each.
const MEDIUM_BYTES: std::ops::Range<usize> = 10 << 10..64 << 10;

#[inline]
fn rounded(bytes: usize) -> usize {
    if MEDIUM_BYTES.contains(&bytes) { bytes.next_power_of_two() } else { bytes }
}

#[inline]
fn roomier(layout: Layout) -> Layout {
    Layout::from_size_align(rounded(layout.size()), layout.align()).unwrap_or(layout)
}

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() { give_up() } else { block }
}

/// It allocates nothing. The output is written last, in one step, so there is none to remove.
#[cold]
fn give_up() -> ! {
    super::report("error: out of memory; nilas holds the whole module, so split it or raise the limit\n");
    std::process::exit(1)
}

// SAFETY: each method gives mimalloc's result for at least as many bytes, or else ends the process without
// unwinding. A size is always rounded alike, so a block is freed with the layout that it was made with.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(roomier(layout)) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(roomier(layout)) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(block, roomier(layout), rounded(size)) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, roomier(layout)) }
    }
}
