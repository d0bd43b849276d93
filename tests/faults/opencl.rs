//! Failures of OpenCL's own calls, and races for the first of them.

use std::sync::Barrier;
use std::thread;

use MIOpen::error::Error;
use MIOpen::runtime::{Buffer, Call, Device, Queue};
use MIOpen::solver::{Request, Stream};
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::tensor_ops::Transform;
use MIOpen::verify::{Data, Trial};
use cl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES};
use opencl3::context::Context;

use crate::fixtures::*;
use crate::shim::{device, failing, state};

const LENGTH: usize = 1024;

#[test]
fn any_call_may_fail_without_a_wrong_result_a_leak_or_lasting_harm() {
    let ((_alone, device), problem) = (device(), AddTwice::new(LENGTH));
    let context = callers_context(&device);
    let mut faults = 0;
    for (out_of_order, code) in [(false, CL_MEM_OBJECT_ALLOCATION_FAILURE), (true, CL_OUT_OF_RESOURCES)] {
        let raw = callers_queue(&context, &device, out_of_order);
        for index in 0.. {
            let before = state();
            let [x, y, again] = [3.0, 1.0, 1.0].map(|value| filled(&adopt(&raw), LENGTH, value));
            let mut stream = None;
            let (outcome, failed) = failing(None, index, code, || {
                Queue::create(&Device::preferred()?)?;
                problem.run(stream.insert(Stream::new(unsafe { Queue::retain(raw.get()) }?)), [&x, &y], None)
            });
            let stream = stream.unwrap_or_else(|| Stream::new(adopt(&raw)));
            match (common_value(stream.queue(), &y), outcome) {
                (value, Ok(_)) => assert_eq!(value, 7.0, "{failed:?}"),
                (value, Err(_)) => assert!(value == 1.0 || state().launches > before.launches, "{failed:?}"),
            }
            problem.run(&stream, [&x, &again], None).unwrap();
            assert_eq!(common_value(stream.queue(), &again), 7.0, "after {failed:?}");
            drop((stream, x, y, again));
            assert_eq!(state().references, before.references, "{failed:?}");
            if failed.is_none() {
                break;
            }
            faults += 1;
        }
    }
    println!("{faults} faults injected");
    assert!(faults > 100);
}

#[test]
fn a_failed_allocation_or_build_falls_to_the_next_plan() {
    let (_alone, device) = device();
    for (function, code, launches) in [
        (c"clCreateBuffer", CL_MEM_OBJECT_ALLOCATION_FAILURE, 1),
        // A driver that allocates on first use.
        (c"clEnqueueFillBuffer", CL_MEM_OBJECT_ALLOCATION_FAILURE, 1),
        (c"clEnqueueFillBuffer", CL_OUT_OF_RESOURCES, 1),
        (c"clCreateKernel", CL_OUT_OF_RESOURCES, 1),
        // A stored binary is rejected, and the source is compiled instead.
        (c"clBuildProgram", CL_BUILD_PROGRAM_FAILURE, 3),
    ] {
        let stream = Stream::new(Queue::create(&device).unwrap());
        let [x, y] = [3.0, 1.0].map(|value| filled(stream.queue(), LENGTH, value));
        let before = state().launches;
        let (outcome, failed) = failing(Some(function), 0, code, || AddTwice::new(LENGTH).run(&stream, [&x, &y], None));
        assert!(outcome.is_ok() && failed.is_some(), "{function:?}");
        assert_eq!((common_value(stream.queue(), &y), state().launches - before), (7.0, launches), "{function:?}");
    }
}

#[test]
fn a_shortage_after_the_first_launch_is_reported_and_nothing_runs_twice() {
    let (_alone, device) = device();
    let stream = Stream::new(Queue::create(&device).unwrap());
    let [x, y] = [3.0, 1.0].map(|value| filled(stream.queue(), LENGTH, value));
    let run = || AddTwice::new(LENGTH).run(&stream, [&x, &y], None);
    let (outcome, _) = failing(Some(c"clEnqueueNDRangeKernel"), 1, CL_MEM_OBJECT_ALLOCATION_FAILURE, run);
    assert!(matches!(outcome, Err(Error::OutOfMemory(_))));
    assert_eq!(common_value(stream.queue(), &y), 4.0);
}

/// The failure is feigned, because PoCL 3.1 aborts when a wait list really fails.
#[test]
fn no_call_waits_for_scratch_whose_last_user_failed() {
    let ((_alone, device), problem) = (device(), AddTwice::new(LENGTH));
    let stream = Stream::new(adopt(&callers_queue(&callers_context(&device), &device, true)));
    let [x, y] = [3.0, 1.0].map(|value| filled(stream.queue(), LENGTH, value));
    let before = state().allocations;
    problem.run(&stream, [&x, &y], None).unwrap();
    let run = || problem.run(&stream, [&x, &y], None);
    failing(Some(c"clGetEventInfo"), 0, CL_OUT_OF_RESOURCES, run).0.unwrap();
    run().unwrap();
    assert_eq!((common_value(stream.queue(), &y), state().allocations - before), (19.0, 2));
}

#[test]
fn racing_first_calls_compile_once() {
    let (_alone, device) = device();
    let contexts = [(); 4].map(|()| callers_context(&device));
    // No other test here takes doubles, so the caches are cold.
    let tensor = Tensor::packed(DataType::F64, &[64]).unwrap();
    let (problem, start) = (Transform::new(&tensor, &tensor).unwrap(), Barrier::new(8));
    let race = |context| {
        let stream = Stream::new(adopt(&callers_queue(context, &device, false)));
        let trial = Trial::new(problem.clone(), &[2.0, 0.0], Data::Uniform, 0);
        let buffers = trial.upload(stream.queue()).unwrap();
        let references = Vec::from_iter(buffers.iter().map(Buffer::as_ref));
        start.wait();
        stream.run(&problem, &Request::default(), &Call::new(&references, &trial.scalars)).unwrap();
        trial.judge(&trial.download(stream.queue(), &buffers).unwrap()).unwrap();
        state().compilations
    };
    let compilations: i64 = thread::scope(|scope| {
        let racers: Vec<_> = contexts.iter().chain(&contexts).map(|context| scope.spawn(|| race(context))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).sum()
    });
    assert_eq!(compilations, 1);
}

#[test]
fn devices_of_one_context_share_buffers_and_other_contexts_do_not() {
    let (_alone, preferred) = device();
    let mut devices = Device::all().unwrap();
    devices.retain(|device| device.capabilities.name == preferred.capabilities.name);
    let ids: Vec<_> = devices.iter().map(Device::id).collect();
    let context = Context::from_devices(&ids, &[], None, std::ptr::null_mut()).unwrap();
    let streams: Vec<_> = devices.iter().map(|it| Stream::new(adopt(&callers_queue(&context, it, false)))).collect();
    let [x, y] = [3.0, 0.0].map(|value| filled(streams[0].queue(), LENGTH, value));
    let stranger = Stream::new(Queue::create(&preferred).unwrap());
    assert!(matches!(AddTwice::new(LENGTH).run(&stranger, [&x, &y], None), Err(Error::BadParm(_))));
    for (stream, runs) in streams.iter().zip(1_u8..) {
        AddTwice::new(LENGTH).run(stream, [&x, &y], None).unwrap();
        assert_eq!(common_value(stream.queue(), &y), 6.0 * f32::from(runs));
    }
}
