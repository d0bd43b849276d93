use MIOpen::activation::Function;
use MIOpen::batch_norm::{BatchNorm, Mode, Pass};
use MIOpen::runtime::{Capabilities, Launch, Plan};
use MIOpen::solver::{Request, candidates};
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::{Data, Trial};
use proptest::prelude::*;
use proptest::sample::select;

use super::{
    any_lengths, any_pick, check, check_in_place, check_plan_together, check_together, floats, gpu, plan_together,
};
use crate::common::*;
use crate::devices::h100;

fn scalars([alpha, beta]: [f64; 2]) -> [f64; 9] {
    [alpha, beta, 1.0 / 1024.0, 0.25, 2.0 * alpha, -beta, 0.625, 1.5, 2.25]
}

#[test]
fn every_pass_and_mode() {
    let modes = select(vec![Mode::Spatial, Mode::Spatial, Mode::PerActivation]);
    let functions = proptest::option::of(select(vec![Function::Relu, Function::Tanh, Function::Elu]));
    let kinds = (0..5, modes, any::<[bool; 3]>(), functions);
    let cases = (any_lengths(2..=5), kinds, any_float_type(), any_layouts(), any_blend(), any_pick());
    for_all(
        14,
        cases,
        |(lengths, (pass, mode, [running, saved, narrow], function), data_type, layouts, blend, pick)| {
            let [x, output, dy] = layouts.map(|layout| layout.tensor(data_type, &lengths));
            let (pass, function) = match pass {
                0 => (Pass::Inference, None),
                1 | 2 => (Pass::Training { running, saved }, function),
                _ => (Pass::Backward { dy, saved }, function),
            };
            let parameters = mode.parameters(&x).unwrap().with_type(if narrow { data_type } else { DataType::F32 });
            let problem = BatchNorm::new(pass, mode, &x, &output, &parameters).unwrap().with_activation(function);
            check(&Trial::new(problem, &scalars(blend), Data::Uniform, 1), pick);
        },
    );
}

#[test]
fn variance_does_not_cancel() {
    for layout in [Layout::ChannelsFirst, Layout::ChannelsLast] {
        let x = layout.tensor(DataType::F32, &[8, 4, 40, 40]);
        let pass = Pass::Training { running: true, saved: true };
        let problem = BatchNorm::new(pass, Mode::Spatial, &x, &x, &floats(&[1, 4, 1, 1])).unwrap();
        let mut trial = Trial::new(problem, &[1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0], Data::Ones, 0);
        trial.operands[BatchNorm::X].fill(|at| if (at[0] + at[3]) % 2 == 0 { 10_001.0 } else { 9_999.0 });
        check_in_place(&trial, BatchNorm::X, BatchNorm::OUTPUT);
        let after = trial.run(queue(), &all_plans(&trial.problem)[0].plan).unwrap();
        assert!((after[BatchNorm::SAVED_INVERSE].at_offset(3) - 1.0).abs() < 1e-6);
    }
}

#[test]
fn rows_that_straddle_vectors() {
    for (lengths, layout, data_type, is_folded) in [
        ([4, 6, 7, 7], Layout::ChannelsFirst, DataType::F16, false),
        ([3, 5, 9, 9], Layout::ChannelsFirst, DataType::F16, false),
        ([2, 2, 75, 75], Layout::ChannelsFirst, DataType::F32, false),
        ([37, 8, 7, 7], Layout::ChannelsFirst, DataType::F16, true),
        ([1100, 4, 1, 3], Layout::ChannelsFirst, DataType::F32, true),
        ([8, 58, 14, 14], Layout::ChannelsLast, DataType::F16, true),
        ([5, 3, 9, 7], Layout::ChannelsLast, DataType::F32, true),
        ([3, 17, 7, 7], Layout::ChannelsLast, DataType::F16, true),
    ] {
        let x = layout.tensor(data_type, &lengths);
        for pass in [Pass::Training { running: true, saved: true }, Pass::Backward { dy: x.clone(), saved: true }] {
            let problem = BatchNorm::new(pass, Mode::Spatial, &x, &x, &Mode::Spatial.parameters(&x).unwrap()).unwrap();
            let plans = candidates(&problem, &gpu(), &Request::default()).unwrap();
            let wanted = plans.iter().filter(|it| it.plan.variant.ends_with("folded") == is_folded);
            // The larger problems take the plan with the most parts.
            let chosen = wanted.max_by_key(|it| it.plan.workspace * u64::from(x.elements() > 10_000)).unwrap();
            check_plan(&Trial::new(problem, &scalars([1.5, -0.25]), Data::Uniform, 2), chosen);
        }
    }
}

/// Training and backward, on every element, with the first plan whose name ends so.
fn check_variant(x: &Tensor, mode: Mode, variant: &str) {
    for pass in [Pass::Training { running: true, saved: true }, Pass::Backward { dy: x.clone(), saved: true }] {
        let problem = BatchNorm::new(pass, mode, x, x, &mode.parameters(x).unwrap()).unwrap();
        let plans = candidates(&problem, &gpu(), &Request::default()).unwrap();
        let trial = Trial::new(problem, &scalars([1.5, -0.25]), Data::Uniform, 2);
        let chosen = plans.iter().find(|it| it.plan.variant.ends_with(variant)).expect(variant);
        check_plan(&Trial { samples: x.elements(), ..trial }, chosen);
    }
}

#[test]
fn odd_images_fold_side_by_side() {
    check_variant(&Layout::ChannelsFirst.tensor(DataType::F16, &[29, 5, 7, 7]), Mode::Spatial, "by8-folded");
}

#[test]
fn spread_columns_keep_their_own_statistics() {
    check_variant(&floats(&[2, 3, 19, 23]).with_type(DataType::F16), Mode::PerActivation, "spread");
}

#[test]
fn parts_that_meet_update_the_running_statistics_once() {
    let (x, pass) = (floats(&[9, 3, 56, 56]), Pass::Training { running: true, saved: true });
    let problem = BatchNorm::new(pass, Mode::Spatial, &x, &x, &Mode::Spatial.parameters(&x).unwrap()).unwrap();
    check_together(&Trial::new(problem, &scalars([1.5, 0.0]), Data::Uniform, 4), [BatchNorm::X, BatchNorm::OUTPUT]);
}

#[test]
fn the_parts_of_long_columns_meet() {
    for (data_type, lengths) in [(DataType::F32, [9, 44, 23, 23]), (DataType::F16, [7, 72, 31, 29])] {
        let x = Layout::ChannelsLast.tensor(data_type, &lengths);
        for pass in [Pass::Training { running: true, saved: true }, Pass::Backward { dy: x.clone(), saved: true }] {
            let problem = BatchNorm::new(pass, Mode::Spatial, &x, &x, &Mode::Spatial.parameters(&x).unwrap()).unwrap();
            let trial = Trial::new(problem, &scalars([1.5, 0.0]), Data::Uniform, 4);
            check_together(&trial, [BatchNorm::X, BatchNorm::OUTPUT]);
        }
    }
}

fn check_training_together(lengths: [u64; 4], hopper: &Capabilities, suffix: &str) -> Option<Plan> {
    let (x, pass) =
        (Layout::ChannelsLast.tensor(DataType::F32, &lengths), Pass::Training { running: true, saved: true });
    let problem = BatchNorm::new(pass, Mode::Spatial, &x, &x, &Mode::Spatial.parameters(&x).unwrap()).unwrap();
    let chosen = plan_together(&problem, hopper, suffix);
    let plan = chosen.as_ref().map(|it| it.plan.clone());
    check_plan_together(
        &Trial::new(problem, &scalars([1.0, 0.0]), Data::Uniform, 4),
        chosen,
        [BatchNorm::X, BatchNorm::OUTPUT],
    );
    plan
}

#[test]
fn a_set_has_a_part_on_every_compute_unit() {
    check_training_together([5, 8, 63, 65], &h100(), "parts132");
}

#[test]
fn parts_that_overflow_the_chip_take_a_third_shelf() {
    let small = Capabilities { compute_units: 2, ..h100() };
    let Some(plan) = check_training_together([3, 32, 41, 43], &small, "parts2") else { return };
    assert!(plan.launches[0].program.source(&small).contains("#define SHELVES 3\n"));
}

#[test]
fn inference_reads_its_parameters_once_for_several_vectors() {
    for (lengths, layout) in [([19, 17, 15, 15], Layout::ChannelsLast), ([37, 41, 7, 7], Layout::ChannelsFirst)] {
        let x = layout.tensor(DataType::F16, &lengths);
        let parameters = Mode::Spatial.parameters(&x).unwrap().with_type(DataType::F32);
        let problem = BatchNorm::new(Pass::Inference, Mode::Spatial, &x, &x, &parameters).unwrap();
        let chosen = candidates(&problem, &plain_gpu(), &Request::default()).unwrap().remove(0);
        let Launch { groups, group_size, .. } = chosen.plan.launches[0];
        assert!(groups[0] * group_size[0] * 16 < x.elements() + 1024);
        let trial = Trial::new(problem, &scalars([1.5, -0.25]), Data::Uniform, 3);
        check_plan(&Trial { samples: x.elements(), ..trial }, &chosen);
    }
}

#[test]
fn rows_and_columns_that_end_within_a_vector() {
    let pass = Pass::Training { running: true, saved: true };
    for (lengths, layout, mode) in [
        ([70, 3, 7, 7], Layout::ChannelsFirst, Mode::Spatial),
        ([3, 19, 10, 10], Layout::ChannelsLast, Mode::Spatial),
        ([5, 3, 3, 3], Layout::ChannelsFirst, Mode::PerActivation),
    ] {
        let x = layout.tensor(DataType::F32, &lengths);
        let problem = BatchNorm::new(pass.clone(), mode, &x, &x, &mode.parameters(&x).unwrap()).unwrap();
        let trial = Trial::new(problem, &scalars([1.5, 0.0]), Data::Uniform, 5);
        check_in_place(&Trial { samples: x.elements(), ..trial }, BatchNorm::X, BatchNorm::OUTPUT);
    }
}

#[test]
fn a_cpu_looks_ahead_along_the_rows_of_large_tensors() {
    let own = queue().capabilities();
    if !own.is_cpu {
        return;
    }
    let one_core = Capabilities { compute_units: 1, ..own.clone() };
    let (pass, mode) = (Pass::Training { running: true, saved: true }, Mode::Spatial);
    for (side, looks_ahead) in [(20, 0), (100, 1)] {
        let x = Layout::ChannelsLast.tensor(DataType::F32, &[1, 75, side, side]);
        let problem = BatchNorm::new(pass.clone(), mode, &x, &x, &mode.parameters(&x).unwrap()).unwrap();
        let chosen = candidates(&problem, &one_core, &Request::default()).unwrap().swap_remove(0);
        assert!(chosen.plan.launches[0].program.source(own).contains(&format!("#define LOOKS_AHEAD {looks_ahead}")));
        check_plan(&Trial::new(problem, &scalars([1.5, 0.0]), Data::Uniform, 5), &chosen);
    }
}
