//! Long use leaves the library's memory and its OpenCL references flat.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Duration;
use std::{ptr, thread};

use MIOpen::capi::{miopenCreateWithStream, miopenDestroy, miopenStatus_t, miopengemmFree};
use MIOpen::solver::Stream;

use crate::fixtures::*;
use crate::shim::{device, state};

thread_local! {
    static HEAP_BYTES: Cell<isize> = const { Cell::new(0) };
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

/// Counts for each thread, so that tests beside it do not disturb it.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        HEAP_BYTES.set(HEAP_BYTES.get() + layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        HEAP_BYTES.set(HEAP_BYTES.get() - layout.size() as isize);
        unsafe { System.dealloc(memory, layout) }
    }
}

/// The references and the heap bytes that are still held once the abandoned queues have gone.
fn holdings() -> (i64, isize) {
    // The driver's threads hold a queue for a moment after its last command.
    thread::sleep(Duration::from_millis(300));
    miopengemmFree(usize::MAX);
    (state().references, HEAP_BYTES.get())
}

fn assert_flat(rounds: u32, round: impl Fn()) {
    round();
    let (references, heap_bytes) = holdings();
    (0..rounds).for_each(|_| round());
    let (references_after, heap_bytes_after) = holdings();
    assert_eq!(references_after, references);
    // Less than one allocation for each round: the shared tables may have grown for other tests.
    assert!(heap_bytes_after - heap_bytes < 4096, "{} bytes more", heap_bytes_after - heap_bytes);
}

#[test]
fn a_hundred_thousand_calls_keep_nothing() {
    let (_alone, device) = device();
    let stream = Stream::new(adopt(&callers_queue(&callers_context(&device), &device, true)));
    let queue = stream.queue();
    let [ones, c, y] = [1.0, 0.0, 0.0].map(|value| filled(queue, 16, value));
    assert_flat(10_000, || {
        let mut last = AddTwice::new(16).run(&stream, [&ones, &y], Some(&[])).unwrap().unwrap();
        for _ in 0..9 {
            last = multiply(queue.raw(), [4; 3], [&ones, &ones, &c], &[last.get()]);
        }
        queue.finish().unwrap();
    });
    assert_eq!([&c, &y].map(|buffer| common_value(queue, buffer)), [36.0 * 10_001.0, 2.0 * 10_001.0]);
}

#[test]
fn a_repeated_product_allocates_nothing() {
    let (_alone, device) = device();
    let queue = adopt(&callers_queue(&callers_context(&device), &device, false));
    let [ones, c] = [1.0, 0.0].map(|value| filled(&queue, 16, value));
    let first = multiply(queue.raw(), [4; 3], [&ones, &ones, &c], &[]);
    let before = ALLOCATIONS.get();
    multiply(queue.raw(), [4; 3], [&ones, &ones, &c], &[first.get()]);
    assert_eq!((ALLOCATIONS.get() - before, common_value(&queue, &c)), (0, 8.0));
}

#[test]
fn a_thousand_contexts_and_handles_keep_nothing() {
    let (_alone, device) = device();
    assert_flat(1000, || {
        let raw = callers_queue(&callers_context(&device), &device, false);
        let (mut handle, queue) = (ptr::null_mut(), adopt(&raw));
        assert_eq!(unsafe { miopenCreateWithStream(&mut handle, raw.get()) }, miopenStatus_t::miopenStatusSuccess);
        let [ones, c] = [1.0, 0.0].map(|value| filled(&queue, 16, value));
        multiply(raw.get(), [4; 3], [&ones, &ones, &c], &[]);
        assert_eq!(common_value(&queue, &c), 4.0);
        assert_eq!(unsafe { miopenDestroy(handle) }, miopenStatus_t::miopenStatusSuccess);
    });
}
