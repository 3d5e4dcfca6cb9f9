//! The command's allocator. When the system refuses memory it ends the process as any other failure does,
//! where Rust would abort.

use mimalloc::MiMalloc;
use std::alloc::{GlobalAlloc, Layout};

/// mimalloc asks for huge pages. Page faults are a sixth of the time with the system's allocator.
pub struct Allocator;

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

// SAFETY: each method passes its arguments to mimalloc's and gives its result, or else ends the process
// without unwinding.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
