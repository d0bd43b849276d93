//! Handles, statuses and messages.

use std::env::current_exe;
use std::ffi::CStr;
use std::process::Command;
use std::ptr::null_mut;

use MIOpen::capi::*;
use MIOpen::conv::Direction;
use MIOpen::runtime::{Device, Queue};
use opencl3::command_queue::{CL_QUEUE_REFERENCE_COUNT, get_command_queue_info};

use super::conv::small;
use super::conv_call::{Arguments, Setup};
use crate::api::*;
use crate::common::queue;

fn references(queue: &Queue) -> u32 {
    get_command_queue_info(queue.raw(), CL_QUEUE_REFERENCE_COUNT).unwrap().to_uint()
}

#[test]
fn statuses_have_their_names() {
    let name = |status| unsafe { CStr::from_ptr(miopenGetErrorString(raw_enum(status))) }.to_str().unwrap();
    for status in 0..=10 {
        assert_eq!(name(status), format!("{:?}", unsafe { raw_enum::<miopenStatus_t>(status).assume_init() }));
    }
    assert_eq!([name(-1), name(11)], ["Unknown error status"; 2]);
}

#[test]
fn the_version_is_upstreams() {
    let (mut major, mut minor) = (0, 0);
    ok(unsafe { miopenGetVersion(&mut major, &mut minor, null_mut()) });
    assert_eq!((major, minor, result(|patch| unsafe { miopenGetVersion(null_mut(), null_mut(), patch) })), (2, 20, 0));
}

#[test]
fn each_thread_has_its_own_last_error() {
    refused(unsafe { miopenCreate(null_mut()) }, "handle is null");
    assert_eq!(std::thread::spawn(last_error).join().unwrap(), "");
    ok(unsafe { miopenDestroy(null_mut()) });
    assert_eq!(last_error(), "miopenCreate: handle is null");
}

#[test]
fn a_handle_holds_its_queue_until_it_moves_or_ends() {
    let [first, second] = [(); 2].map(|()| Queue::create(&Device::preferred().unwrap()).unwrap());
    let (before, handle) = (references(&first), handle_on(&first));
    assert_eq!(result(|out| unsafe { miopenGetStream(handle.0, out) }), first.raw());
    // Handles on one queue share what they keep for it.
    let twin = handle_on(&first);
    assert_eq!(references(&first), before + 1);
    drop(twin);
    refused(unsafe { miopenSetStream(handle.0, null_mut()) }, "the queue is null");
    ok(unsafe { miopenSetStream(handle.0, second.raw()) });
    assert_eq!([&first, &second].map(references), [before, before + 1]);
    drop(handle);
    assert_eq!(references(&second), before);
}

#[test]
fn a_handle_follows_its_queue_into_another_context() {
    let handle = Owned::new(|out| unsafe { miopenCreate(out) }, miopenDestroy);
    let setup = Setup::new(&small(), Direction::Forward);
    let call = Arguments { handle: handle.0, ..setup.arguments() };
    refused(call.run(0, None), "x belongs to another context");
    ok(unsafe { miopenSetStream(handle.0, queue().raw()) });
    ok(call.run(0, None));
    setup.check([1.0, 0.0]);
}

#[test]
fn kernel_time_is_that_of_the_latest_profiled_call_on_any_queue() {
    let [in_order, out_of_order] = [false, true].map(sibling_queue);
    for queue in [queue(), &in_order, &out_of_order] {
        let (handle, setup) = (handle_on(queue), Setup::new(&small(), Direction::Forward));
        let call = Arguments { handle: handle.0, ..setup.arguments() };
        let time = || result(|out| unsafe { miopenGetKernelTime(handle.0, out) });
        ok(call.run(0, None));
        assert_eq!(time(), 0.0);

        ok(unsafe { miopenEnableProfiling(handle.0, true) });
        // On an out-of-order queue, this must wait for the call before it.
        ok(call.run(0, Some([1.0, 1.0])));
        setup.check([2.0, 0.0]);
        let profiled = time();
        assert!(profiled > 0.0);

        ok(unsafe { miopenEnableProfiling(handle.0, false) });
        ok(call.run(0, None));
        assert_eq!(time(), profiled);
        assert!(result(|found| call.find(1, &mut 0, found)).time > 0.0);
        assert_eq!(time(), 0.0);
        queue.finish().unwrap();
    }
}

#[test]
fn null_arguments_are_refused() {
    let (handle, mut out) = (handle(), null_mut());
    unsafe {
        refused(miopenCreateWithStream(null_mut(), queue().raw()), "handle is null");
        refused(miopenCreateWithStream(&mut out, null_mut()), "the queue is null");
        refused(miopenSetStream(null_mut(), queue().raw()), "handle is null");
        refused(miopenGetStream(handle.0, null_mut()), "streamId is null");
        refused(miopenGetKernelTime(handle.0, null_mut()), "time is null");
        refused(miopenEnableProfiling(null_mut(), true), "handle is null");
        refused(miopenSetAllocator(null_mut(), None, None, null_mut()), "handle is null");
        refused(miopenSetAllocator(handle.0, None, None, handle.0.cast()), "allocator is null");
    }
    assert!(out.is_null());
}

#[test]
fn settings_are_read_from_the_environment() {
    let test = "capi::conv_descriptor::bad_arguments_leave_a_convolution_descriptor_as_it_was";
    let settings = [("MIOPEN_ENABLE_LOGGING", "yes"), ("MIOPEN_LOG_LEVEL", "1"), ("MIOPEN_FIND_MODE", "Fast")];
    let output = Command::new(current_exe().unwrap()).args(["--exact", test]).envs(settings).output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    let expected = [
        "find_mode: miopenConvolutionFindModeFast",
        "MIOpen(OpenCL): miopenSetConvolutionGroupCount\n",
        "MIOpen(OpenCL):     groupCount = 0\n",
        "\nMIOpen Error: miopenSetConvolutionGroupCount: groupCount is 0, but must be at least 1\n",
    ];
    assert_eq!(expected.iter().find(|words| !printed.contains(*words)), None, "{printed}");
}
