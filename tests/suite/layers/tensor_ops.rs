use MIOpen::runtime::Capabilities;
use MIOpen::solver::{Request, candidates};
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::tensor_ops::{Combine, Fill, Operator, Sum, Transform};
use MIOpen::verify::{Data, Trial};
use proptest::prelude::*;
use proptest::sample::select;

use super::{any_lengths, any_pick, check, check_in_place, floats, gpu, plan_together};
use crate::common::*;

fn any_type() -> impl Strategy<Value = DataType> {
    prop_oneof![3 => any_float_type(), 1 => select(vec![DataType::I8, DataType::I32])]
}

/// `lengths` with 1 wherever `mask` has a bit.
fn collapsed(lengths: &[u64], mask: u8) -> Vec<u64> {
    lengths.iter().enumerate().map(|(axis, &length)| if mask >> axis & 1 == 1 { 1 } else { length }).collect()
}

#[test]
fn transpositions_of_lines_that_hold_no_whole_vectors() {
    let (layouts, device) =
        ([Layout::ChannelsFirst, Layout::ChannelsLast], Capabilities { max_work_group: 256, ..gpu() });
    let shapes = select(vec![
        [2, 72, 17, 19],
        [1, 49, 23, 23],
        [1, 301, 3, 21],
        [2, 3, 24, 20],
        [2, 6, 24, 20],
        [2, 72, 14, 14],
    ]);
    for_all(8, (shapes, any_type(), 0..2_usize, any_blend()), |(lengths, data_type, from, blend)| {
        let [from, to] = [from, 1 - from].map(|it| layouts[it].tensor(data_type, &lengths));
        let trial = Trial::new(Transform::new(&from, &to).unwrap(), &blend, Data::Uniform, 1);
        check_plan(&trial, &candidates(&trial.problem, &device, &Request::default()).unwrap()[0]);
    });
}

#[test]
fn small_planes_go_in_stacks_and_lanes_take_turns_at_the_banks() {
    let device = Capabilities { max_work_group: 256, ..gpu() };
    for (lengths, data_type, feature) in [
        ([131, 9, 9, 9], DataType::F16, "fr-write8fr"),
        ([71, 4, 8, 8], DataType::F32, "f-write4f"),
        ([2, 16, 40, 40], DataType::Bf16, "-write8r"),
        ([2, 21, 33, 33], DataType::I8, "-write16r"),
    ] {
        let [to, from] = [Layout::ChannelsFirst, Layout::ChannelsLast].map(|it| it.tensor(data_type, &lengths));
        let trial = Trial::new(Transform::new(&from, &to).unwrap(), &[1.0, 0.0], Data::Uniform, 1);
        let plans = candidates(&trial.problem, &device, &Request::default()).unwrap();
        let plan = plans.iter().find(|it| it.plan.variant.contains(feature)).expect(feature);
        check_plan(&Trial { samples: to.elements(), ..trial }, plan);
    }
}

#[test]
fn transform_between_any_layouts() {
    let cases = (any_lengths(2..=7), any_type(), any_layout(), any_layout(), any_blend(), any_pick());
    for_all(12, cases, |(lengths, data_type, from, to, blend, pick)| {
        let problem = Transform::new(&from.tensor(data_type, &lengths), &to.tensor(data_type, &lengths)).unwrap();
        check(&Trial::new(problem, &blend, Data::Uniform, 1), pick);
    });
}

#[test]
fn rows_that_end_within_a_vector_are_written_once() {
    // A CPU's work-groups part within the longest, just before its last vector.
    for row in [5, 17, 31, 16 * 1024 + 3] {
        let [c, b] = [[3, row], [3, 1]].map(|lengths| Tensor::packed(DataType::F16, &lengths).unwrap());
        let problem = Combine::new(Operator::Add, [&c, &b, &c]).unwrap();
        let trial = Trial { samples: c.elements(), ..Trial::new(problem, &[1.0, 0.0, 1.5, 0.5], Data::Uniform, 1) };
        check_in_place(&trial, 0, 2);
        check(&Trial { scalars: vec![1.0, -0.25, 1.5, 0.5], ..trial }, 0);
    }
}

#[test]
fn changing_layout_keeps_every_bit() {
    let shapes = [
        ([2, 3, 40, 52], DataType::F32),
        ([2, 72, 7, 7], DataType::F16),
        ([1, 136, 12, 12], DataType::Bf16),
        ([1, 63, 8, 9], DataType::F16),
        ([1, 33, 8, 8], DataType::F64),
    ];
    for (lengths, data_type) in shapes {
        let [first, last] = [Layout::ChannelsFirst, Layout::ChannelsLast].map(|it| it.tensor(data_type, &lengths));
        let mut there = Trial::new(Transform::new(&first, &last).unwrap(), &[1.0, 0.0], Data::Uniform, 0);
        let mut back = Trial::new(Transform::new(&last, &first).unwrap(), &[1.0, 0.0], Data::Uniform, 0);
        check(&there, 1);
        check(&back, 1);
        // Random bits hold signalling NaNs and subnormals.
        fastrand::Rng::with_seed(1).fill(&mut there.operands[0].bytes[..first.bytes() as usize]);
        back.operands[0] = there.run(queue(), &all_plans(&there.problem)[0].plan).unwrap().remove(1);
        let returned = back.run(queue(), &all_plans(&back.problem)[0].plan).unwrap();
        assert!(returned[1].bytes == there.operands[0].bytes, "{}", there.problem);
    }
}

#[test]
fn transposes_move_the_ends_of_unaligned_lines_apart() {
    for (lengths, data_type) in [
        ([3, 3, 23, 23], DataType::F16),
        ([2, 75, 9, 11], DataType::F16),
        ([2, 72, 17, 17], DataType::F32),
        ([3, 67, 3, 5], DataType::F32),
    ] {
        let [first, last] = [Layout::ChannelsFirst, Layout::ChannelsLast].map(|it| it.tensor(data_type, &lengths));
        for (from, to, blend) in
            [(&first, &last, [1.5, -0.25]), (&last, &first, [1.0, 0.0]), (&last, &first, [1.0, 1.0])]
        {
            let trial = Trial::new(Transform::new(from, to).unwrap(), &blend, Data::Uniform, 1);
            check(&Trial { samples: to.elements(), ..trial }, 1);
        }
    }
}

#[test]
fn fill_sets_and_scales() {
    let cases = (any_lengths(2..=5), any_type(), any_layout(), select(vec![[3.0, 0.0], [0.0, -0.5]]), any_pick());
    for_all(5, cases, |(lengths, data_type, layout, scalars, pick)| {
        check(&Trial::new(Fill::new(&layout.tensor(data_type, &lengths)).unwrap(), &scalars, Data::Uniform, 2), pick);
    });
}

#[test]
fn combine_broadcasts_along_any_axes() {
    let operators = select(Operator::ALL.to_vec());
    let cases = (any_lengths(2..=5), 0..32_u8, operators, any_float_type(), any_layouts(), any_blend(), any_pick());
    for_all(10, cases, |(lengths, mask, operator, data_type, [a, b, c], [alpha, beta], pick)| {
        let [a, c] = [a, c].map(|layout| layout.tensor(data_type, &lengths));
        let problem = Combine::new(operator, [&a, &b.tensor(data_type, &collapsed(&lengths, mask)), &c]).unwrap();
        check(&Trial::new(problem, &[alpha, beta, 0.5, -2.0], Data::Uniform, 3), pick);
    });
}

#[test]
fn a_bias_changes_within_a_vector() {
    let [y, b] = [[3, 5, 7, 7], [1, 5, 1, 1]].map(|lengths| Tensor::packed(DataType::F16, &lengths).unwrap());
    let problem = Combine::new(Operator::Add, [&y, &b, &y]).unwrap();
    check(&Trial::new(problem, &[1.0, 0.0, 1.0, 1.0], Data::Uniform, 4), 1);
}

#[test]
fn combine_sums_over_rows() {
    let [c, b] = [[1, 1, 20], [1, 37, 20]].map(|lengths| Tensor::packed(DataType::F32, &lengths).unwrap());
    let problem = Combine::new(Operator::Mul, [&c, &b, &c]).unwrap();
    check(&Trial::new(problem, &[1.0, 0.5, 2.0, -1.0], Data::Uniform, 5), 0);
}

#[test]
fn the_last_part_of_a_sum_merges_all() {
    for (layout, lengths) in [(Layout::ChannelsLast, [4, 72, 30, 31]), (Layout::ChannelsFirst, [9, 3, 64, 68])] {
        let problem = Sum::new(&layout.tensor(DataType::F32, &lengths), &floats(&[1, lengths[1], 1, 1])).unwrap();
        let Some(plan) = plan_together(&problem, &crate::devices::h100(), "") else { return };
        // The second run needs the counters back at zero.
        for blend in [[1.0, 0.0], [1.5, -0.25]] {
            check_plan(&Trial::new(problem.clone(), &blend, Data::Uniform, 3), &plan);
        }
    }
}

#[test]
fn sum_over_any_axes() {
    let masks = prop_oneof![Just(0b11101), 0..32_u8];
    let cases = (any_lengths(2..=5), masks, any_float_type(), any_layouts(), any_blend(), any_pick());
    for_all(10, cases, |(lengths, mask, data_type, [dy, db], blend, pick)| {
        let problem = Sum::new(&dy.tensor(data_type, &lengths), &db.tensor(data_type, &collapsed(&lengths, mask)));
        check(&Trial::new(problem.unwrap(), &blend, Data::Uniform, 6), pick);
    });
}
