use std::collections::HashSet;

use MIOpen::softmax::{Form, Softmax};
use MIOpen::solver::{Request, candidates};
use MIOpen::tensor::DataType;
use MIOpen::verify::{Data, Trial};
use proptest::prelude::*;

use super::{any_lengths, any_pick, check, check_in_place, check_plan_in_place, check_together, floats, gpu};
use crate::common::*;
use crate::devices::h100;

#[test]
fn every_form_forward_and_backward() {
    let cases = (any_lengths(2..=4), any::<[bool; 3]>(), any_float_type(), any_layouts(), any_blend(), any_pick());
    for_all(10, cases, |(lengths, [logarithm, per_position, is_forward], data_type, layouts, blend, pick)| {
        let (form, [a, b, c]) = (Form { logarithm, per_position }, layouts.map(|it| it.tensor(data_type, &lengths)));
        let problem = if is_forward { Softmax::forward(form, &a, &b) } else { Softmax::backward(form, [&a, &b, &c]) };
        check(&Trial::new(problem.unwrap(), &blend, Data::Uniform, 1), pick);
    });
}

#[test]
fn huge_and_masked_logits_in_place() {
    for channels in [48, 40_000] {
        let x = floats(&[2, channels, 1, 1]);
        let problem = Softmax::forward(Form { logarithm: false, per_position: true }, &x, &x).unwrap();
        let mut trial = Trial::new(problem, &[1.0, 0.0], Data::Ones, 0);
        trial.operands[0].fill(|at| if at[1] < 20 { f64::NEG_INFINITY } else { 5000.0 + (at[1] % 13) as f64 });
        check_in_place(&trial, 0, 1);
    }
}

#[test]
fn slowly_rising_logits_do_not_make_the_sum_drift() {
    for lengths in [[1, 2048, 64], [64, 16_384, 1]] {
        let x = floats(&lengths);
        let problem = Softmax::forward(Form { logarithm: false, per_position: true }, &x, &x).unwrap();
        let mut trial = Trial::new(problem, &[1.0, 0.0], Data::Ones, 0);
        trial.operands[0].fill(|at| (at[1] * (1 + at[0] + at[2])) as f64 / lengths[1] as f64 / 16.0);
        let plans = candidates(&trial.problem, &gpu(), &Request::default()).unwrap();
        [plans.first(), plans.last()].into_iter().flatten().for_each(|plan| check_plan(&trial, plan));
    }
}

#[test]
fn nearby_class_counts_share_their_programs() {
    let programs = (101..200).step_by(2).flat_map(|classes| {
        let x = floats(&[100_000, classes]).with_type(DataType::F16);
        let problem = Softmax::forward(Form { logarithm: false, per_position: true }, &x, &x).unwrap();
        candidates(&problem, &h100(), &Request::default()).unwrap().swap_remove(0).plan.launches
    });
    assert!(HashSet::<_>::from_iter(programs.map(|launch| launch.program)).len() <= 4);
}

#[test]
fn infinite_logits_mean_the_same_to_every_plan() {
    for channels in [64, 75] {
        let x = floats(&[4, channels]);
        let problem = Softmax::forward(Form { logarithm: false, per_position: true }, &x, &x).unwrap();
        let mut trial = Trial::new(problem, &[1.0, 0.0], Data::Ones, 0);
        trial.operands[0].fill(|at| match at {
            [1, 9] => f64::INFINITY,
            [2, ..40] => f64::NEG_INFINITY,
            _ => (at[1] % 13) as f64,
        });
        for device in [gpu(), queue().capabilities().clone()] {
            let plans = candidates(&trial.problem, &device, &Request::default()).unwrap();
            plans.iter().take(2).for_each(|plan| check_plan(&trial, plan));
        }
    }
}

#[test]
fn more_sets_than_a_divisor_holds_have_a_plan() {
    let x = floats(&[1, 2, 46_341, 46_341]);
    let problem = Softmax::forward(Form { logarithm: false, per_position: true }, &x, &x).unwrap();
    assert!(!candidates(&problem, queue().capabilities(), &Request::default()).unwrap().is_empty());
}

#[test]
fn rows_that_straddle_vectors() {
    let form = Form { logarithm: false, per_position: true };
    let halves = |lengths: [u64; 2]| floats(&lengths).with_type(DataType::F16);
    for (x, blend) in [
        (floats(&[152, 21]), [1.0, 0.0]),
        (halves([67, 101]), [1.5, -0.25]),
        (halves([901, 5]), [2.0, 0.0]),
        (halves([131, 79]), [1.0, 0.0]),
    ] {
        for problem in [Softmax::forward(form, &x, &x), Softmax::backward(form, [&x; 3])].map(Result::unwrap) {
            let plans = candidates(&problem, &gpu(), &Request::default()).unwrap();
            for is_staged in [false, true] {
                let plan = plans.iter().find(|it| it.plan.variant.ends_with("staged") == is_staged).unwrap();
                check_plan(&Trial::new(problem.clone(), &blend, Data::Uniform, 2), plan);
            }
        }
    }
}

#[test]
fn odd_planes_keep_their_classes_in_registers() {
    let (x, form) = (floats(&[2, 21, 9, 15]).with_type(DataType::F16), Form { logarithm: false, per_position: true });
    for problem in [Softmax::forward(form, &x, &x), Softmax::backward(form, [&x; 3])].map(Result::unwrap) {
        let plans = candidates(&problem, &gpu(), &Request::default()).unwrap();
        for team in ["team1-", "team4-"] {
            let plan = plans.iter().find(|it| it.plan.variant.contains(team)).unwrap();
            check_plan(&Trial::new(problem.clone(), &[1.5, -0.25], Data::Uniform, 2), plan);
        }
    }
}

#[test]
fn overlapping_groups_write_each_element_once() {
    let halves = |lengths| floats(lengths).with_type(DataType::F16);
    for x in [floats(&[3, 11, 9, 15]), halves(&[2, 5, 23, 27]), halves(&[2, 37, 10, 31])] {
        let problem = Softmax::forward(Form { logarithm: false, per_position: true }, &x, &x).unwrap();
        let mut trial = Trial { samples: x.elements(), ..Trial::new(problem, &[1.5, -0.25], Data::Uniform, 2) };
        let plans = candidates(&trial.problem, &gpu(), &Request::default()).unwrap();
        let overlapping = plans.iter().rfind(|it| it.plan.variant.ends_with("overlapping")).unwrap();
        check_plan(&trial, overlapping);
        trial.scalars[1] = 0.0;
        check_plan_in_place(&trial, &overlapping.plan, [0, 1]);
    }
}

#[test]
fn the_fewest_classes_spread_over_odd_planes() {
    let form = Form { logarithm: true, per_position: true };
    for lengths in [[3, 2, 9, 11], [2, 2, 23, 49], [37, 2, 3, 7]] {
        let x = floats(&lengths).with_type(DataType::F16);
        for (problem, shared) in [(Softmax::forward(form, &x, &x), [0, 1]), (Softmax::backward(form, [&x; 3]), [1, 2])]
        {
            let trial = Trial { samples: x.elements(), ..Trial::new(problem.unwrap(), &[1.5, 0.0], Data::Uniform, 2) };
            let plans = candidates(&trial.problem, &gpu(), &Request::default()).unwrap();
            let spread = plans.iter().find(|it| it.plan.variant.ends_with("spread")).unwrap();
            check_plan_in_place(&trial, &spread.plan, shared);
        }
    }
}

#[test]
fn long_rows_wait_on_shelves() {
    let (x, form) = (floats(&[4, 20_001]), Form { logarithm: false, per_position: true });
    for problem in [Softmax::forward(form, &x, &x), Softmax::backward(form, [&x; 3])].map(Result::unwrap) {
        let plans = candidates(&problem, &gpu(), &Request::default()).unwrap();
        let shelved = Vec::from_iter(plans.iter().filter(|it| it.plan.variant.ends_with("shelved")));
        assert!(!shelved.is_empty() || queue().capabilities().local_bytes < 192 << 10);
        for plan in shelved.first().into_iter().chain(shelved.last()) {
            check_plan(&Trial::new(problem.clone(), &[1.5, -0.25], Data::Uniform, 3), plan);
        }
    }
}

#[test]
fn short_rows_and_odd_planes_in_place() {
    let form = Form { logarithm: false, per_position: true };
    for x in [floats(&[37, 21]), floats(&[2, 5, 41])] {
        let trial = Trial::new(Softmax::backward(form, [&x; 3]).unwrap(), &[1.5, 0.0], Data::Uniform, 5);
        check_in_place(&Trial { samples: x.elements(), ..trial }, 1, 2);
    }
}

#[test]
fn the_parts_of_long_rows_meet() {
    let (x, form) = (floats(&[3, 50_257]), Form { logarithm: false, per_position: true });
    for (problem, shared) in [(Softmax::forward(form, &x, &x), [0, 1]), (Softmax::backward(form, [&x; 3]), [1, 2])] {
        check_together(&Trial::new(problem.unwrap(), &[1.5, 0.0], Data::Uniform, 3), shared);
    }
}

#[test]
fn folded_columns_count_the_rows_that_are_left_over() {
    let (x, form) = (floats(&[1, 20_011, 3]), Form { logarithm: false, per_position: true });
    for (problem, shared) in [(Softmax::forward(form, &x, &x), [0, 1]), (Softmax::backward(form, [&x; 3]), [1, 2])] {
        let trial = Trial { samples: x.elements(), ..Trial::new(problem.unwrap(), &[1.0, 0.0], Data::Uniform, 4) };
        let plans = candidates(&trial.problem, &gpu(), &Request::default()).unwrap();
        let folded = plans.iter().filter(|it| it.plan.variant.ends_with("folded"));
        // The fewest partial sums make the longest runs, which go in batches.
        check_plan_in_place(&trial, &folded.min_by_key(|it| it.plan.workspace).unwrap().plan, shared);
    }
}
