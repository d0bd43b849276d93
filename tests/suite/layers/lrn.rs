use MIOpen::lrn::{Lrn, Window};
use MIOpen::runtime::Capabilities;
use MIOpen::solver::{Problem, Request, candidates};
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::{Data, Trial};
use proptest::prelude::*;

use super::{any_lengths, any_pick, check, check_plan_in_place, floats, gpu};
use crate::common::*;

/// The usual alpha and beta have code of their own.
const BLENDS: [[f64; 2]; 2] = [[1.0, 0.0], [1.5, -0.25]];

#[test]
fn every_window_forward_and_backward() {
    let sizes = prop_oneof![6 => 1..7_u32, 1 => Just(40)];
    let cases =
        (any_lengths(4..=4), any::<[bool; 3]>(), sizes, any_float_type(), any_layouts(), any_blend(), any_pick());
    for_all(8, cases, |(lengths, [across_channels, is_forward, keeps], size, data_type, layouts, blend, pick)| {
        let (window, tensors) = (Window { across_channels, size }, layouts.map(|it| it.tensor(data_type, &lengths)));
        let problem = match is_forward {
            true => Lrn::forward(window, &tensors[0], &tensors[1], keeps),
            false => Lrn::backward(window, tensors.each_ref()),
        };
        check(&Trial::new(problem.unwrap(), &[blend[0], blend[1], 1.5, 0.75, 2.0], Data::Uniform, 1), pick);
    });
}

fn check_variant(x: &Tensor, window: Window, variant: &str) {
    check_variants(x, window, [Some(variant); 2]);
}

/// Forward and backward, on every element, with the first plan whose name starts so.
fn check_variants(x: &Tensor, window: Window, variants: [Option<&str>; 2]) {
    let device = Capabilities { max_work_group: 128, compute_units: 1, ..gpu() };
    let problems = [Lrn::forward(window, x, x, true), Lrn::backward(window, [x; 4])].map(Result::unwrap);
    for (problem, variant) in problems.into_iter().zip(variants) {
        let Some(variant) = variant else { continue };
        let plans = candidates(&problem, &device, &Request::default()).unwrap();
        let plan = plans.iter().find(|it| it.plan.variant.starts_with(variant)).expect(variant);
        let trial = Trial::new(problem.clone(), &[1.5, -0.25, 1.5, 0.75, 2.0], Data::Uniform, 2);
        let mut trial = Trial { samples: x.elements(), ..trial };
        if problem.operands()[4].tensor.is_some() {
            trial.scalars[1] = 0.0;
            check_plan_in_place(&trial, &plan.plan, [0, 4]);
        } else {
            // It must reach no window but those that hold it.
            trial.operands[0]
                .fill(|at| if at == [0, 0, 1, 0] { f64::NAN } else { at.iter().sum::<u64>() as f64 / 16.0 });
        }
        for blend in BLENDS {
            trial.scalars[..2].copy_from_slice(&blend);
            check_plan(&trial, plan);
        }
    }
}

#[test]
fn neighbours_share_their_sums_across_work_groups() {
    for (layout, lengths, size, variant) in [
        (Layout::ChannelsFirst, [2, 3, 11, 37], 5, "line8x1"),
        (Layout::ChannelsFirst, [3, 2, 7, 37], 3, "line8x1"),
        (Layout::ChannelsLast, [2, 37, 6, 9], 2, "line4x1-group128-piece19"),
        (Layout::ChannelsLast, [1, 72, 7, 19], 4, "line4x8-group128-piece5"),
        (Layout::ChannelsLast, [2, 61, 6, 9], 2, "line4x1-group128-piece32"),
        (Layout::ChannelsLast, [1, 120, 7, 19], 4, "line4x8-group128-piece8"),
        (Layout::ChannelsLast, [3, 12, 9, 8], 5, "line4x4-group128-piece3"),
    ] {
        check_variant(&layout.tensor(DataType::F16, &lengths), Window { across_channels: false, size }, variant);
    }
}

#[test]
fn marches_keep_rows_and_images_apart() {
    for (data_type, lengths, size, forward) in [
        (DataType::F16, [3, 7, 9, 11], 5, "ring4x1-piece7"),
        (DataType::F32, [2, 67, 6, 37], 4, "ring7x1"),
        (DataType::F32, [2, 4, 3, 5], 2, "ring5x1"),
        (DataType::Bf16, [5, 134, 2, 29], 5, "ring4x2"),
        (DataType::Bf16, [7, 3, 2, 9], 5, "ring9x1"),
        (DataType::F16, [1, 201, 13, 23], 3, "ring6x1"),
    ] {
        let (x, window) = (Layout::ChannelsLast.tensor(data_type, &lengths), Window { across_channels: false, size });
        check_variants(&x, window, [Some(forward), Some("march")]);
    }
}

#[test]
fn a_window_of_one_cell_needs_no_march() {
    let x = Layout::ChannelsLast.tensor(DataType::F32, &[2, 4, 3, 5]);
    check_variant(&x, Window { across_channels: false, size: 1 }, "line");
}

#[test]
fn marches_down_channels_keep_images_apart() {
    for (data_type, lengths, size) in [(DataType::F16, [5, 3, 41, 37], 5), (DataType::F32, [3, 23, 5, 7], 2)] {
        let (x, window) = (Layout::ChannelsFirst.tensor(data_type, &lengths), Window { across_channels: true, size });
        check_variants(&x, window, [Some("ring"), None]);
    }
}

#[test]
fn flat_vectors_keep_rows_and_planes_apart() {
    for (layout, data_type, lengths, across_channels, size) in [
        (Layout::ChannelsFirst, DataType::F16, [3, 7, 13, 11], false, 5),
        (Layout::ChannelsFirst, DataType::F32, [3, 5, 9, 6], false, 4),
        (Layout::ChannelsLast, DataType::F16, [61, 3, 7, 5], true, 5),
        (Layout::ChannelsLast, DataType::F32, [5, 3, 7, 5], false, 3),
    ] {
        check_variant(&layout.tensor(data_type, &lengths), Window { across_channels, size }, "flat");
    }
}

#[test]
fn a_subnormal_base_or_power_keeps_its_value() {
    let one = floats(&[1; 4]);
    let problem = Lrn::forward(Window { across_channels: true, size: 1 }, &one, &one, false).unwrap();
    // x and y are powers of two.
    for (x, exponent, k, y) in [(-70, 0.75, 0.0, 35), (60, 1.125, 1.0, -75), (56, 0.9375, 1.0, -49)] {
        let mut trial = Trial::new(problem.clone(), &[1.0, 0.0, 1.0, exponent, k], Data::Ones, 0);
        trial.operands[0].fill(|_| 2_f64.powi(x));
        let after = trial.run(queue(), &all_plans(&problem)[0].plan).unwrap();
        assert!((after[1].at_offset(0).log2() - f64::from(y)).abs() < 1e-3, "2^{x} gave {}", after[1].at_offset(0));
    }
}
