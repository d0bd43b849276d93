//! Convolution in three directions against the float64 reference, with every solver forced.

use MIOpen::conv::{Convolution, Direction, Window};
use MIOpen::solver::Candidate;
use MIOpen::tensor::DataType;
use MIOpen::verify::{Data, HostTensor, Trial};
use proptest::prelude::*;
use proptest::sample::select;

use crate::common::{
    Layout, all_plans, any_blend, any_float_type, any_layouts, check_every_solver, check_plan, for_all, mapped_plans,
    plan_per_solver, queue,
};

#[derive(Clone, Debug)]
pub struct Layer {
    pub data_type: DataType,
    pub layouts: [Layout; 3],
    pub batch: u64,
    pub groups: u64,
    /// In one group: of x, then of y.
    pub channels: [u64; 2],
    /// The lengths of x and of the filter, and the window.
    pub axes: Vec<(u64, u64, Window)>,
}

impl Layer {
    /// An ungrouped f32 layer in NCHW, from x's lengths and the filter's.
    pub fn new([batch, channels, height, width]: [u64; 4], [filters, rows, columns]: [u64; 3], window: Window) -> Self {
        let axes = vec![(height, rows, window), (width, columns, window)];
        let layouts = [Layout::ChannelsFirst; 3];
        Self { data_type: DataType::F32, layouts, batch, groups: 1, channels: [channels, filters], axes }
    }

    pub fn problem(&self, direction: Direction) -> Convolution {
        let [channels, filters] = self.channels.map(|count| count * self.groups);
        let mut lengths = [vec![self.batch, channels], vec![filters, self.channels[0]], vec![self.batch, filters]];
        for &(input, taps, window) in &self.axes {
            lengths
                .iter_mut()
                .zip([input, taps, window.output_length(input, taps)])
                .for_each(|(all, one)| all.push(one));
        }
        let tensors = [0, 1, 2].map(|index| self.layouts[index].tensor(self.data_type, &lengths[index]));
        let windows: Vec<_> = self.axes.iter().map(|axis| axis.2).collect();
        Convolution::new(direction, tensors.each_ref(), &windows, self.groups).unwrap()
    }
}

fn any_layer() -> impl Strategy<Value = Layer> {
    let window = (select(vec![0, 0, 1, 1, 2, 4]), select(vec![1, 1, 1, 2, 2, 3]), select(vec![1, 1, 1, 2, 3]));
    let axis = |longest| {
        (1..=longest, select(vec![1, 1, 2, 3, 3, 5]), window.clone())
            .prop_map(|(input, taps, (pad, stride, dilation))| (input, taps, Window { pad, stride, dilation }))
    };
    let axes = prop_oneof![3 => prop::collection::vec(axis(20_u64), 2), 1 => prop::collection::vec(axis(8), 3)];
    let channels = proptest::array::uniform2(select(vec![1, 3, 4, 8, 16, 19, 32, 72]));
    (any_float_type(), any_layouts(), 1..5_u64, select(vec![1, 1, 2, 5]), channels, axes).prop_map(
        |(data_type, layouts, batch, groups, channels, axes)| Layer {
            data_type,
            layouts,
            batch,
            groups,
            channels,
            axes,
        },
    )
}

fn random_layers_match_the_reference(direction: Direction) {
    for_all(4, (any_layer(), any_blend(), 0..40_usize), |(mut layer, scalars, pick)| {
        // All directions draw from one seed.
        layer.axes.rotate_left(direction as usize % 2);
        let mut trial = Trial::new(layer.problem(direction), &scalars, Data::Uniform, pick as u64);
        trial.samples = 1000;
        check_every_solver(&trial, pick + direction as usize);
    });
}

#[test]
fn random_forward_layers_match_the_reference() {
    random_layers_match_the_reference(Direction::Forward);
}

#[test]
fn random_data_gradients_match_the_reference() {
    random_layers_match_the_reference(Direction::BackwardData);
}

#[test]
fn random_weight_gradients_match_the_reference() {
    random_layers_match_the_reference(Direction::BackwardWeights);
}

/// One program runs all of these, so they can be many.
#[test]
fn every_small_window_matches_the_reference() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..150 {
        let mut axis = || {
            let window = Window { pad: random.u64(0..4), stride: random.u64(1..5), dilation: random.u64(1..4) };
            (random.u64(1..12), random.u64(1..5), window)
        };
        let layer = Layer { axes: vec![axis(), axis()], ..Layer::new([3, 3, 1, 1], [5, 1, 1], Window::UNIT) };
        for direction in Direction::ALL {
            let trial = Trial::new(layer.problem(direction), &[2.0, -1.0], Data::SmallIntegers, 0);
            let plans = all_plans(&trial.problem);
            let smallest_tile = plans
                .iter()
                .find(|plan| plan.solver.name() == "PortableGemm" && plan.plan.variant.starts_with("32x32x16"));
            check_plan(&trial, smallest_tile.unwrap_or(&plans[0]));
        }
    }
}

#[test]
fn odd_channels_are_padded_with_zeros_in_the_workspace() {
    for (direction, channels, moved) in [
        (Direction::Forward, 3, "=XW"),
        (Direction::Forward, 11, "=XW"),
        (Direction::BackwardData, 11, "=WY"),
        (Direction::BackwardWeights, 11, "=XWY"),
    ] {
        let layer = Layer::new([2, channels, 9, 10], [13, 3, 2], Window { pad: 1, ..Window::UNIT });
        let layer = Layer { data_type: DataType::Bf16, ..layer };
        let trial = Trial::new(layer.problem(direction), &[1.5, -0.25], Data::Uniform, 0);
        check_plan(&trial, all_plans(&trial.problem).iter().find(|it| it.plan.variant.ends_with(moved)).unwrap());
    }
}

#[test]
fn merged_groups_keep_their_own_gradients() {
    let layer = Layer::new([2, 8, 9, 10], [6, 3, 2], Window { pad: 1, ..Window::UNIT });
    for (data_type, layout) in [(DataType::F16, Layout::ChannelsLast), (DataType::F32, Layout::ChannelsFirst)] {
        let layer = Layer { data_type, layouts: [layout; 3], groups: 12, ..layer.clone() };
        let mut trial = Trial::new(layer.problem(Direction::BackwardWeights), &[1.5, -0.25], Data::Uniform, 0);
        trial.operands[Convolution::X].set(&[1, 9, 0, 4, 4], f64::NAN);
        check_plan(&trial, all_plans(&trial.problem).iter().find(|it| it.plan.variant.ends_with("merged=6")).unwrap());
    }
}

#[test]
fn split_sums_reach_a_filter_of_another_layout() {
    let layer = Layer::new([6, 12, 9, 10], [5, 3, 2], Window::UNIT);
    let layer = Layer { layouts: [Layout::ChannelsLast, Layout::ChannelsFirst, Layout::ChannelsLast], ..layer };
    let trial = Trial::new(layer.problem(Direction::BackwardWeights), &[1.5, -0.25], Data::Uniform, 0);
    let is_reduced = |it: &&Candidate<_>| it.plan.launches.last().unwrap().kernel == "reduce";
    check_plan(&trial, all_plans(&trial.problem).iter().find(is_reduced).unwrap());
}

/// Whole images of 64 pixels let a tensor map take NCHW tensors. Other devices have no such plans.
#[test]
fn mapped_images_match_the_reference() {
    let layer = Layer { data_type: DataType::F16, groups: 2, ..Layer::new([5, 72, 8, 24], [88, 1, 1], Window::UNIT) };
    for (layout, direction) in
        [Layout::ChannelsFirst, Layout::ChannelsLast].into_iter().flat_map(|it| Direction::ALL.map(|to| (it, to)))
    {
        let problem = Layer { layouts: [layout; 3], ..layer.clone() }.problem(direction);
        let trial = Trial::new(problem, &[1.0, 0.0], Data::Uniform, 0);
        mapped_plans(&trial.problem).iter().take(3).for_each(|candidate| check_plan(&trial, candidate));
    }
}

/// <conv(x, w), dy> = <x, dx> = <w, dw>. Small integers keep it exact.
#[test]
fn the_three_directions_are_adjoint() {
    for_all(3, any_layer(), |layer| {
        let layer = Layer { data_type: DataType::F32, ..layer };
        let given = Trial::new(layer.problem(Direction::Forward), &[1.0, 1.0], Data::SmallIntegers, 6).operands;
        let products = Direction::ALL.map(|direction| {
            let mut trial = Trial::new(layer.problem(direction), &[1.0, 0.0], Data::Ones, 0);
            trial.operands = given.clone();
            let after = trial.run(queue(), &all_plans(&trial.problem)[0].plan).unwrap();
            inner_product(&after[direction.output()], &given[direction.output()])
        });
        assert_eq!(products, [products[0]; 3]);
    });
}

fn inner_product(a: &HostTensor, b: &HostTensor) -> f64 {
    (0..a.tensor.elements()).map(|index| a.tensor.coordinates_of(index)).map(|at| a.at(&at) * b.at(&at)).sum()
}

#[test]
fn every_filter_width_gives_the_count_of_its_windows() {
    for width in 1..=19 {
        let layer = Layer::new([2, 2, 18, 19], [3, 7, width], Window::UNIT);
        let trial = Trial::new(layer.problem(Direction::BackwardWeights), &[1.0, 0.0], Data::Ones, 0);
        let candidate = &all_plans(&trial.problem)[0];
        let dw = &trial.run(queue(), &candidate.plan).unwrap()[Convolution::W];
        assert!((0..dw.tensor.elements()).all(|i| dw.at_offset(i) == (2 * 12 * (20 - width)) as f64), "width {width}");
    }
}

#[test]
fn weight_gradients_repeat_bit_for_bit() {
    let layer = Layer::new([32, 16, 28, 28], [16, 3, 3], Window { pad: 1, ..Window::UNIT });
    let trial = Trial::new(layer.problem(Direction::BackwardWeights), &[1.0, 0.0], Data::Uniform, 7);
    let runs = if queue().capabilities().is_cpu { 3 } else { 20 };
    for candidate in plan_per_solver(&trial.problem, 0) {
        let run = || trial.run(queue(), &candidate.plan).unwrap().swap_remove(Convolution::W).bytes;
        let first = run();
        assert!((1..runs).all(|_| run() == first), "{}", candidate.solver.name());
    }
}

/// Several rounds of tiles on every compute unit, which the random layers are too small for.
#[test]
fn network_sized_layers_match_the_reference() {
    if queue().capabilities().is_cpu {
        return;
    }
    let cases = [
        (DataType::F32, Layout::ChannelsFirst, 1),
        (DataType::F32, Layout::ChannelsLast, 2),
        (DataType::F16, Layout::ChannelsLast, 1),
    ];
    for (data_type, layout, stride) in cases {
        let layer = Layer::new([24, 64, 44, 44], [136, 3, 3], Window { pad: 1, stride, dilation: 1 });
        for direction in Direction::ALL {
            let problem = Layer { data_type, layouts: [layout; 3], ..layer.clone() }.problem(direction);
            let mut trial = Trial::new(problem, &[1.0, 0.0], Data::Uniform, 8);
            trial.samples = 100;
            check_every_solver(&trial, 0);
        }
    }
}
