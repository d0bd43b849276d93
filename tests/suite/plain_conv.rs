//! What only the plain convolution solver takes, and the accuracy that it owes to long sums.

use MIOpen::conv::{Convolution, Direction, Window};
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::{Data, Trial};

use crate::common::{Layout, all_plans, check_every_solver, queue};
use crate::conv::Layer;

fn int8_problem(output: DataType, channels: u64) -> Convolution {
    let x = Layout::Scattered(1).tensor(DataType::I8, &[2, 2 * channels, 5, 6]);
    let w = Tensor::packed(DataType::I8, &[6, channels, 3, 3]).unwrap();
    let y = Tensor::channels_last(output, &[2, 6, 5, 6]).unwrap();
    Convolution::new(Direction::Forward, [&x, &w, &y], &[Window { pad: 1, ..Window::UNIT }; 2], 2).unwrap()
}

#[test]
fn int8_matches_the_reference_in_every_output_type() {
    for output in [DataType::I32, DataType::F32, DataType::I8] {
        for (scalars, data) in
            [([1.0, 0.0], Data::Uniform), ([1.0, 0.0], Data::SmallIntegers), ([0.5, -2.0], Data::SmallIntegers)]
        {
            check_every_solver(&Trial::new(int8_problem(output, 7), &scalars, data, 1), 0);
        }
    }
}

#[test]
fn int8_sums_stay_exact_beyond_a_float() {
    let mut trial = Trial::new(int8_problem(DataType::I32, 1001), &[1.0, 0.0], Data::Ones, 0);
    trial.operands[..2].iter_mut().for_each(|host| host.fill_with(|| 127.0));
    let after = trial.run(queue(), &all_plans(&trial.problem)[0].plan).unwrap();
    assert_eq!(after[Convolution::Y].at(&[1, 5, 0, 2, 2]), 127.0 * 127.0 * 9.0 * 1001.0);
}

#[test]
fn the_plain_solver_keeps_long_sums_accurate() {
    let layer = Layer::new([16, 1, 200, 200], [2, 1, 2], Window::UNIT);
    let mut trial = Trial::new(layer.problem(Direction::BackwardWeights), &[1.0, 0.0], Data::Ones, 0);
    trial.operands[Convolution::X].fill_with(|| 0.1);
    let plain = all_plans(&trial.problem).into_iter().find(|plan| plan.solver.name() == "Plain").unwrap();
    let error = trial.judge(&trial.run(queue(), &plain.plan).unwrap()).unwrap().relative_error;
    assert!(error < 2e-6, "{error:e}");
}
