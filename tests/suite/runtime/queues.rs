//! Threads, out-of-order queues, and plans that cannot run.

use std::thread;

use MIOpen::runtime::Device;
use MIOpen::solver::Stream;
use opencl3::event::{self, CL_COMPLETE, Event};

use super::fixtures::*;
use crate::common::STREAM;

const LENGTH: usize = 1 << 16;

fn stream(out_of_order: bool) -> Stream {
    let device = Device::preferred().unwrap();
    Stream::new(adopt(&callers_queue(&callers_context(&device), &device, out_of_order)))
}

fn in_threads(count: u8, work: impl Fn(f32) + Sync) {
    thread::scope(|scope| {
        for index in 1..=count {
            let work = &work;
            scope.spawn(move || work(index.into()));
        }
    });
}

#[test]
fn plans_that_cannot_run_give_way_before_anything_is_written() {
    let (queue, problem) = (STREAM.queue(), AddTwice { length: LENGTH, with_duds: true });
    let [x, y] = [3.0, 1.0].map(|value| filled(queue, LENGTH, value));
    problem.run(&STREAM, [&x, &y], None).unwrap();
    assert_eq!(common_value(queue, &y), 7.0);
}

#[test]
fn threads_never_share_scratch_that_is_in_use() {
    for (out_of_order, with_events) in [(false, false), (true, false), (true, true)] {
        let stream = stream(out_of_order);
        in_threads(6, |own| {
            // Their lengths differ, so the scratch also grows under work in flight.
            let problem = AddTwice::new(LENGTH * own as usize);
            let [x, y] = [own, 0.0].map(|value| filled(stream.queue(), problem.length, value));
            let mut last = None;
            for _ in 0..20 {
                let wait_for = Vec::from_iter(last.iter().map(Event::get));
                last = problem.run(&stream, [&x, &y], with_events.then_some(&wait_for)).unwrap();
            }
            assert_eq!(common_value(stream.queue(), &y), 40.0 * own);
        });
    }
}

#[test]
fn many_threads_multiply_on_one_queue() {
    // So deep a product is split, through the scratch, wherever there are many compute units.
    let lengths @ [m, n, k] = [16, 16, 20_000];
    for out_of_order in [false, true] {
        let stream = stream(out_of_order);
        let queue = stream.queue();
        in_threads(6, |own| {
            let [a, b, c] = [(m * k, own), (k * n, 1.0), (m * n, 0.0)].map(|(n, value)| filled(queue, n, value));
            let mut last = multiply(queue.raw(), lengths, [&a, &b, &c], &[]);
            for _ in 1..10 {
                last = multiply(queue.raw(), lengths, [&a, &b, &c], &[last.get()]);
            }
            assert_eq!(common_value(queue, &c), 10.0 * own * k as f32);
        });
    }
}

#[test]
fn threads_with_their_own_contexts_race_for_their_first_call() {
    in_threads(8, |own| {
        let stream = stream(false);
        let [a, b, c] = [own, 1.0, 0.0].map(|value| filled(stream.queue(), 64 * 64, value));
        multiply(stream.queue().raw(), [64; 3], [&a, &b, &c], &[]);
        assert_eq!(common_value(stream.queue(), &c), 64.0 * own);
    });
}

#[test]
fn a_call_returns_while_its_wait_list_is_open_and_runs_afterwards() {
    for out_of_order in [false, true] {
        let stream = stream(out_of_order);
        let [x, y] = [3.0, 1.0].map(|value| filled(stream.queue(), 2 * LENGTH, value));
        let gate = Event::from(event::create_user_event(stream.queue().raw_context()).unwrap());
        let first = AddTwice::new(LENGTH).run(&stream, [&x, &y], Some(&[gate.get()])).unwrap().unwrap();
        // This one allocates a larger scratch behind the gate.
        let second = AddTwice::new(2 * LENGTH).run(&stream, [&x, &y], Some(&[first.get()])).unwrap().unwrap();
        thread::sleep(std::time::Duration::from_millis(20));
        assert!(first.command_execution_status().unwrap().0 > CL_COMPLETE);
        event::set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
        second.wait().unwrap();
        let y = y.read(stream.queue()).unwrap();
        assert_eq!([&y[..4], &y[y.len() - 4..]].map(bytemuck::pod_read_unaligned::<f32>), [13.0, 7.0]);
    }
}
