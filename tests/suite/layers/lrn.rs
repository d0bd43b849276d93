use MIOpen::lrn::{Lrn, Window};
use MIOpen::tensor::DataType;
use MIOpen::verify::{Data, Trial};
use proptest::prelude::*;

use super::{any_lengths, any_pick, check, floats};
use crate::common::*;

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

#[test]
fn neighbours_share_their_sums_across_work_groups() {
    for (layout, channels, size) in
        [(Layout::ChannelsFirst, 3, 5), (Layout::ChannelsLast, 16, 2), (Layout::ChannelsLast, 5, 4)]
    {
        let (window, x) =
            (Window { across_channels: false, size }, layout.tensor(DataType::F16, &[2, channels, 11, 37]));
        for problem in [Lrn::forward(window, &x, &x, true), Lrn::backward(window, [&x; 4])] {
            check(&Trial::new(problem.unwrap(), &[1.5, -0.25, 1.5, 0.75, 2.0], Data::Uniform, 2), 1);
        }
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
