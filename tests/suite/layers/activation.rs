use MIOpen::activation::{Activation, Function};
use MIOpen::tensor::DataType;
use MIOpen::verify::{Data, Trial};

use super::{any_lengths, any_pick, check, check_in_place, floats};
use crate::common::*;

#[test]
fn every_function_forward_and_backward() {
    for (index, function) in Function::ALL.into_iter().enumerate() {
        // Each function gets other cases from the one seed.
        let case = (any_lengths(2..=5), any_float_type(), any_layouts::<4>(), any_blend(), any_pick());
        for_all(1, proptest::collection::vec(case, 10), |cases| {
            let (lengths, data_type, layouts, [alpha, beta], pick) = cases[index].clone();
            let tensors = layouts.map(|layout| layout.tensor(data_type, &lengths));
            let forward = Activation::forward(function, &tensors[0], &tensors[1]).unwrap();
            for problem in [forward, Activation::backward(function, tensors.each_ref()).unwrap()] {
                check(&Trial::new(problem, &[alpha, beta, 0.625, 1.5, 2.25], Data::Uniform, 1), pick);
            }
        });
    }
}

#[test]
fn quick_forms_hold_over_the_range_of_16_bit_inputs() {
    // Sizes from 2^-24 to 2^6, in both signs.
    let input =
        |index: u64| (index as f64 / 4096.0 * 30.0 - 24.0).exp2() * if index.is_multiple_of(2) { 1.0 } else { -1.0 };
    for data_type in [DataType::F16, DataType::Bf16] {
        let x = floats(&[1, 4096]).with_type(data_type);
        for function in [Function::Logistic, Function::SoftRelu, Function::Power, Function::Elu] {
            let problem = Activation::forward(function, &x, &x).unwrap();
            let mut trial = Trial::new(problem, &[1.0, 0.0, 0.625, 1.5, 2.25], Data::Ones, 0);
            trial.operands[0].fill(|at| input(at[1]));
            check_in_place(&trial, 0, 1);
        }
    }
}

#[test]
fn extremes_in_place() {
    let extremes = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, 80.0, -80.0, 1e30, -1e-30];
    let functions = [Function::Relu, Function::ClippedRelu, Function::SoftRelu, Function::Logistic, Function::Elu];
    for (function, data_type) in functions.into_iter().flat_map(|it| [(it, DataType::F32), (it, DataType::Bf16)]) {
        let x = floats(&[1, extremes.len() as u64]).with_type(data_type);
        let problem = Activation::forward(function, &x, &x).unwrap();
        let mut trial = Trial::new(problem, &[1.0, 0.0, 6.0, 0.0, 0.0], Data::Ones, 0);
        trial.operands[0].fill(|at| extremes[at[1] as usize]);
        check_in_place(&trial, 0, 1);
    }
}
