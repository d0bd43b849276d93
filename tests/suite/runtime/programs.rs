//! Sizes are kernel arguments, so a run of nearby sizes compiles only a handful of programs. Nothing here runs.

use std::collections::HashSet;

use MIOpen::conv::{Convolution, Direction, Window};
use MIOpen::gemm::{Gemm, Geometry};
use MIOpen::runtime::{Capabilities, SCRATCH_LIMIT};
use MIOpen::solver::{Problem, Request, candidates};
use MIOpen::tensor::DataType;

use crate::common::Layout;
use crate::devices::{h100, mi100};

/// Each with the most programs that it may need. A GPU without tensor cores has more tiles to move among.
fn devices() -> [(Capabilities, usize); 3] {
    let cpu = Capabilities { name: "a CPU".into(), is_cpu: true, compute_units: 8, vector_width: 16, ..mi100() };
    [(h100(), 4), (mi100(), 6), (cpu, 4)]
}

/// One line for each device on which the default plans for the sizes from 100 to 199 need too many programs.
fn excesses<P: Problem>(problem: impl Fn(u64) -> P) -> Vec<String> {
    let excess = |(device, most): &(Capabilities, usize)| {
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
        (count > *most).then(|| format!("{count} programs on {} from {}: {variants:?}", device.name, problem(100)))
    };
    devices().iter().filter_map(excess).collect()
}

#[test]
fn a_hundred_gemm_sizes_share_their_programs() {
    let mut found = Vec::new();
    for data_type in [DataType::F32, DataType::F16] {
        for other in [64, 256, 1024] {
            found.extend(excesses(|n| {
                Gemm::new(Geometry::packed(data_type, true, [false; 2], [other, n, other])).unwrap()
            }));
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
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
