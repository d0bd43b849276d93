//! GEMM against the float64 reference, with every solver forced.

use MIOpen::gemm::{Gemm, Geometry};
use MIOpen::runtime::Capabilities;
use MIOpen::solver::{Request, candidates};
use MIOpen::tensor::DataType;
use MIOpen::verify::{Data, Trial};
use proptest::prelude::*;

use crate::common::*;
use crate::devices::h100;

/// Mostly multiples of 8 or mostly not, so that vector and scalar loaders both run.
fn any_geometry() -> impl Strategy<Value = Geometry> {
    let longest = if queue().capabilities().is_cpu { 20_u64 } else { 90 };
    let data_type = prop_oneof![4 => any_float_type(), 1 => Just(DataType::F64)];
    let lengths = proptest::array::uniform3((1..longest, 0..8_u64));
    let slack = proptest::array::uniform3(0..3_u64);
    (data_type, any::<[bool; 4]>(), lengths, slack, 1..3_u64).prop_map(|(data_type, flags, lengths, slack, batch)| {
        let [column_major, a_transposed, b_transposed, aligned] = flags;
        let lengths = lengths.map(|(eights, rest)| 8 * eights - if aligned { 0 } else { rest });
        let mut geometry =
            Geometry { batch, ..Geometry::packed(data_type, column_major, [a_transposed, b_transposed], lengths) };
        for (matrix, slack) in [&mut geometry.a, &mut geometry.b, &mut geometry.c].into_iter().zip(slack) {
            let lines = matrix.batch_stride / matrix.leading;
            matrix.leading += slack * if aligned { 8 } else { 1 };
            matrix.batch_stride = lines * matrix.leading;
        }
        geometry
    })
}

fn packed(data_type: DataType, transposed: [bool; 2], lengths: [u64; 3]) -> Gemm {
    Gemm::new(Geometry::packed(data_type, true, transposed, lengths)).unwrap()
}

#[test]
fn random_products_match_the_reference() {
    for_all(10, (any_geometry(), any_blend(), 0..40_usize), |(geometry, scalars, pick)| {
        check_every_solver(&Trial::new(Gemm::new(geometry).unwrap(), &scalars, Data::Uniform, pick as u64), pick);
    });
}

#[test]
fn outer_products_match_the_reference() {
    for_all(6, (any_geometry(), any_blend()), |(geometry, scalars)| {
        let trial = Trial::new(Gemm::new(Geometry { k: 1, ..geometry }).unwrap(), &scalars, Data::Uniform, 1);
        let gpu = Capabilities { is_cpu: false, ..queue().capabilities().clone() };
        let plans = candidates(&trial.problem, &gpu, &Request::default()).unwrap();
        check_plan(&trial, plans.iter().find(|it| it.solver.name() == "Outer").unwrap());
    });
}

#[test]
fn empty_products_scale_c_or_do_nothing() {
    for lengths in [[5, 3, 0], [0, 3, 4], [5, 0, 4]] {
        for scalars in [[f64::NAN, 0.0], [1.0, -2.0]] {
            let mut trial = Trial::new(packed(DataType::F32, [false; 2], lengths), &scalars, Data::Uniform, 0);
            let after = trial.run(queue(), &plan_per_solver(&trial.problem, 0)[0].plan).unwrap();
            trial.scalars[0] = 0.0;
            trial.judge(&after).unwrap();
        }
    }
}

#[test]
fn many_tiles_and_a_long_sum_match_the_reference() {
    let sizes = if queue().capabilities().is_cpu {
        [[400, 300, 64], [8, 16, 40_000]]
    } else {
        [[3000, 2200, 520], [136, 72, 200_000]]
    };
    for lengths in sizes {
        for data_type in [DataType::F32, DataType::F16] {
            let mut trial = Trial::new(packed(data_type, [true, false], lengths), &[1.0, 0.0], Data::Uniform, 1);
            trial.samples = 200;
            check_every_solver(&trial, 0);
        }
    }
}

#[test]
fn items_that_share_a_patch_add_up_their_sums() {
    for (data_type, transposed, lengths) in
        [(DataType::F32, [false, true], [72, 40, 200]), (DataType::F16, [true, false], [33, 5, 131])]
    {
        let trial = Trial::new(packed(data_type, transposed, lengths), &[1.5, -0.25], Data::Uniform, 0);
        let plans = candidates(&trial.problem, &h100(), &Request::default()).unwrap();
        check_plan(&trial, plans.iter().find(|it| it.plan.variant.starts_with("32x32x64")).unwrap());
    }
}

#[test]
fn f32_outer_products_are_rounded_correctly() {
    let trial = Trial::new(packed(DataType::F32, [false, true], [150, 90, 1]), &[1.0, 0.0], Data::Uniform, 4);
    let [a, b] = [0, 1].map(|factor| &trial.operands[factor]);
    for candidate in plan_per_solver(&trial.problem, 0) {
        let c = &trial.run(queue(), &candidate.plan).unwrap()[2];
        let is_rounded = |i: u64| c.at_offset(i) == f64::from((a.at_offset(i % 150) * b.at_offset(i / 150)) as f32);
        assert!((0..150 * 90).all(is_rounded), "{candidate}");
    }
}

/// Only the lines' starts must be aligned, so edges fall anywhere.
#[test]
fn mapped_factors_match_the_reference() {
    for (lengths, transposed) in
        [[1001, 1499, 523], [3001, 27, 2005]].into_iter().flat_map(|it| [(it, [false; 2]), (it, [true; 2])])
    {
        let mut geometry = Geometry { batch: 2, ..Geometry::packed(DataType::Bf16, true, transposed, lengths) };
        for matrix in [&mut geometry.a, &mut geometry.b] {
            let lines = matrix.batch_stride / matrix.leading;
            matrix.leading = matrix.leading.next_multiple_of(8);
            matrix.batch_stride = lines * matrix.leading + 8;
        }
        let problem = Gemm::new(geometry).unwrap();
        for candidate in mapped_plans(&problem).iter().step_by(3) {
            check_plan(&Trial { samples: 1000, ..Trial::new(problem, &[1.0, 0.0], Data::Uniform, 1) }, candidate);
        }
    }
}

/// Every bit of every finite magnitude survives, whichever factor holds it and whatever lies beside it.
#[test]
fn multiplying_by_the_identity_changes_no_bit() {
    const SIZE: u64 = 256;
    let extremes = [f32::MAX, -f32::MAX, 1e-36, f32::MIN_POSITIVE, f32::from_bits(1), f32::from_bits(0x007f_ffff)];
    // Exponents up to 2^80 stay on tensor cores. Beyond them, tiles are computed again.
    for (identity, top_exponent) in [(0, 207), (1, 207), (0, 254), (1, 254)] {
        let mut trial = Trial::new(packed(DataType::F32, [false; 2], [SIZE; 3]), &[1.0, 0.0], Data::Ones, 0);
        let mut random = fastrand::Rng::with_seed(2);
        trial.operands[identity].fill(|at| f64::from(at[1] == at[2]));
        trial.operands[1 - identity].fill(|at| match extremes.get(at[1] as usize) {
            Some(&extreme) if at[2] % 100 == 0 && (top_exponent == 254 || extreme.abs() < 1.0) => extreme.into(),
            _ => f32::from_bits(random.u32(..) & 0x807f_ffff | random.u32(..=top_exponent) << 23).into(),
        });
        for candidate in (0..2).flat_map(|pick| plan_per_solver(&trial.problem, pick)) {
            let after = trial.run(queue(), &candidate.plan).unwrap();
            let wrong = (0..SIZE * SIZE).find(|&i| after[2].at_offset(i) != trial.operands[1 - identity].at_offset(i));
            let values = wrong.map(|i| (after[2].at_offset(i), trial.operands[1 - identity].at_offset(i)));
            assert_eq!(values, None, "{} {}", candidate.solver.name(), candidate.plan.variant);
        }
    }
}

#[test]
fn infinities_and_nan_come_out_as_multiply_adds_give_them() {
    let mut trial = Trial::new(packed(DataType::F32, [false; 2], [256; 3]), &[1.0, 0.0], Data::SmallIntegers, 3);
    trial.samples = u64::MAX;
    for (operand, row, column, value) in
        [(0, 3, 7, f64::INFINITY), (0, 200, 255, f64::NAN), (1, 100, 130, f64::NEG_INFINITY), (0, 77, 0, 1e37)]
    {
        trial.operands[operand].set(&[0, row, column], value);
    }
    check_every_solver(&trial, 0);
}

/// One sequential FP32 sum of these lengths errs by about the bound. Positive data shows up any truncation.
#[test]
fn f32_is_as_accurate_as_multiply_adds() {
    for (k, bound) in [(64, 2e-7), (4096, 1.3e-6)] {
        for offset in [0.0, 1.0] {
            let mut trial = Trial::new(packed(DataType::F32, [true, false], [256, 256, k]), &[1.0, 0.0], Data::Ones, 0);
            trial.samples = 1000;
            let mut random = fastrand::Rng::with_seed(4);
            trial.operands[..2].iter_mut().for_each(|host| host.fill_with(|| 2.0 * random.f64() - 1.0 + offset));
            for candidate in plan_per_solver(&trial.problem, 0) {
                let after = trial.run(queue(), &candidate.plan).unwrap();
                let (name, error) = (candidate.solver.name(), trial.judge(&after).unwrap().relative_error);
                println!("k {k}, mean {offset}, {name}: {error:.2e}");
                assert!(error < bound, "k {k}, mean {offset}, {name}: {error:e}");
            }
        }
    }
}
