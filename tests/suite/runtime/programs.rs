//! Sizes are kernel arguments, so a run of nearby sizes compiles only a handful of programs. Nothing here runs.

use std::collections::HashSet;

use MIOpen::conv::{Convolution, Direction, Window};
use MIOpen::gemm::{Gemm, Geometry};
use MIOpen::runtime::{Capabilities, SCRATCH_LIMIT};
use MIOpen::solver::{Problem, Request, candidates};
use MIOpen::tensor::DataType;

use crate::common::Layout;
use crate::devices::{h100, mi100};

const MOST_PROGRAMS: usize = 4;

fn devices() -> [Capabilities; 3] {
    let cpu = Capabilities { name: "a CPU".into(), is_cpu: true, compute_units: 8, vector_width: 16, ..mi100() };
    [h100(), mi100(), cpu]
}

/// One line for each device on which the default plans for the sizes from 100 to 199 need too many programs.
fn excesses<P: Problem>(problem: impl Fn(u64) -> P) -> Vec<String> {
    let excess = |device: &Capabilities| {
        let (mut programs, mut variants) = (HashSet::new(), Vec::new());
        for size in 100..200 {
            let found = candidates(&problem(size), device, &Request::default()).unwrap();
            let chosen = found.into_iter().find(|candidate| candidate.plan.workspace <= SCRATCH_LIMIT).unwrap();
            let known = programs.len();
            programs.extend(chosen.plan.launches.into_iter().map(|launch| launch.program));
            if programs.len() > known {
                variants.push(format!("{size}: {} {}", chosen.solver.name(), chosen.plan.variant));
            }
        }
        let count = programs.len();
        (count > MOST_PROGRAMS)
            .then(|| format!("{count} programs on {} from {}: {variants:?}", device.name, problem(100)))
    };
    devices().iter().filter_map(excess).collect()
}

#[test]
#[ignore = "the cost model still moves among too many tiles"]
fn a_hundred_gemm_sizes_share_their_programs() {
    let mut found = Vec::new();
    for data_type in [DataType::F32, DataType::F16] {
        for (other, axis) in [(64, 1), (1024, 1), (1024, 0), (1024, 2)] {
            found.extend(excesses(|size| {
                let mut lengths = [other; 3];
                lengths[axis] = size;
                Gemm::new(Geometry::packed(data_type, true, [false; 2], lengths)).unwrap()
            }));
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
#[ignore = "the cost model still moves among too many tiles"]
fn a_hundred_convolution_widths_share_their_programs() {
    let mut found = Vec::new();
    for direction in Direction::ALL {
        for layout in [Layout::ChannelsFirst, Layout::ChannelsLast] {
            for (channels, groups) in [(3, 1), (64, 1), (64, 64)] {
                found.extend(excesses(|width| {
                    let lengths = [[8, channels, 32, width], [64, channels / groups, 3, 3], [8, 64, 32, width]];
                    let tensors = lengths.map(|lengths| layout.tensor(DataType::F32, &lengths));
                    let window = Window { pad: 1, ..Window::UNIT };
                    Convolution::new(direction, tensors.each_ref(), &[window; 2], groups).unwrap()
                }));
            }
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
