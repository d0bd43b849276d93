//! Every pooling solver against the reference.

use std::collections::HashSet;

use MIOpen::pooling::{Direction, IndexMode, Indices, Mode, Pooling, Window};
use MIOpen::runtime::Capabilities;
use MIOpen::solver::{Candidate, Problem, Request, candidates};
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::{Data, Trial};
use proptest::prelude::*;
use proptest::sample::select;

use crate::common::{Layout, any_blend, any_float_type, any_layouts, check_plan, for_all, queue};
use crate::devices::h100;

#[derive(Clone, Debug)]
pub struct Layer {
    pub mode: Mode,
    pub data_type: DataType,
    /// Of x, y and the forward pass's y.
    pub layouts: [Layout; 3],
    pub lengths: Vec<u64>,
    pub windows: Vec<Window>,
    /// Outputs beyond the usual, along each axis.
    pub extra_outputs: u64,
    pub indices: Option<(IndexMode, DataType)>,
}

impl Layer {
    pub fn new(mode: Mode, lengths: &[u64], [size, pad, stride]: [u64; 3]) -> Self {
        Self {
            mode,
            data_type: DataType::F32,
            layouts: [Layout::ChannelsFirst; 3],
            lengths: lengths.into(),
            windows: vec![Window { size, pad, stride }; lengths.len() - 2],
            extra_outputs: 0,
            indices: None,
        }
    }

    pub fn global(mode: Mode, lengths: &[u64]) -> Self {
        let windows = lengths[2..].iter().map(|&size| Window { size, ..Window::UNIT }).collect();
        Self { windows, ..Self::new(mode, lengths, [1, 0, 1]) }
    }

    pub fn problem(&self, direction: Direction) -> Pooling {
        let mut outputs = self.lengths.clone();
        for (length, window) in outputs[2..].iter_mut().zip(&self.windows) {
            *length = window.output_length(*length) + self.extra_outputs;
        }
        let tensor = |operand: usize, lengths| self.layouts[operand].tensor(self.data_type, lengths);
        let (x, y) = (tensor(0, &self.lengths), tensor(1, &outputs));
        let (wanted, ordered_by) = match direction {
            Direction::Forward => (self.indices, y.clone()),
            Direction::Backward => (self.indices.or(Some((IndexMode::Mask, DataType::U32))), tensor(2, &outputs)),
        };
        let with = |indices: Option<(IndexMode, DataType)>| {
            let indices = indices.map(|(mode, data_type)| Indices::new(mode, data_type, &ordered_by).unwrap());
            Pooling::new(direction, self.mode, [&x, &y], &self.windows, indices)
        };
        // The type that was drawn may be too narrow.
        with(wanted).or_else(|_| with(wanted.map(|(mode, _)| (mode, DataType::U64)))).unwrap()
    }
}

fn any_layer(shapes: impl Strategy<Value = (Vec<u64>, Vec<Window>)>) -> impl Strategy<Value = Layer> {
    let mode = select(vec![Mode::Max, Mode::Max, Mode::Average, Mode::AverageInclusive]);
    let indices = (select(vec![IndexMode::Mask, IndexMode::Image]), select(Indices::TYPES.to_vec()));
    let extra_outputs = select(vec![0, 0, 0, 1]);
    (mode, any_float_type(), any_layouts(), shapes, extra_outputs, proptest::option::weighted(0.7, indices)).prop_map(
        |(mode, data_type, layouts, (lengths, windows), extra_outputs, indices)| Layer {
            mode,
            data_type,
            layouts,
            lengths,
            windows,
            extra_outputs,
            indices,
        },
    )
}

/// A batch and channels before 2 or 3 spatial axes, each a length with its window.
fn any_shape(axis: impl Strategy<Value = (u64, Window)>) -> impl Strategy<Value = (Vec<u64>, Vec<Window>)> {
    (1..4_u64, select(vec![1, 3, 6, 8, 16, 19, 36]), proptest::collection::vec(axis, 2..4)).prop_map(
        |(n, c, mut axes)| {
            while n * c * axes.iter().map(|axis| axis.0).product::<u64>() > 200_000 {
                axes.iter_mut().max_by_key(|axis| axis.0).unwrap().0 /= 2;
            }
            (
                [n, c].into_iter().chain(axes.iter().map(|axis| axis.0)).collect(),
                axes.iter().map(|axis| axis.1).collect(),
            )
        },
    )
}

fn small_windows() -> impl Strategy<Value = Layer> {
    let window = (select(vec![1, 2, 2, 3, 3, 3, 4, 5]), 0..3_u64, select(vec![1, 1, 2, 2, 3]));
    let window = window.prop_map(|(size, pad, stride)| Window { size, pad: pad.min(size - 1), stride });
    any_layer(any_shape((select(vec![1, 2, 5, 7, 12, 16, 35, 55, 130]), window)))
}

fn large_windows() -> impl Strategy<Value = Layer> {
    let sliding = (1..70_u64, 1..40_u64, 0..20_u64, 1..25_u64)
        .prop_map(|(length, size, pad, stride)| (length, Window { size, pad, stride }));
    let whole = (1..90_u64).prop_map(|size| (size, Window { size, ..Window::UNIT }));
    any_layer(any_shape(prop_oneof![sliding, whole]))
}

/// The device itself, or for an odd `pick` a small GPU that it can stand in for, so that a CPU tests those plans too.
fn plans(problem: &Pooling, pick: usize) -> Vec<Candidate<Pooling>> {
    let own = queue().capabilities().clone();
    let small_gpu =
        Capabilities { is_cpu: false, nvidia: None, max_work_group: 32, local_bytes: 6 << 10, ..own.clone() };
    let device = if pick % 2 == 1 { Capabilities { compute_units: 40, ..small_gpu } } else { own };
    candidates(problem, &device, &Request::default()).unwrap()
}

/// Forces one plan of each solver that applies. The plain one, which varies least, runs for a quarter of the picks.
fn check(trial: &Trial<Pooling>, pick: usize) {
    let plans = plans(&trial.problem, pick);
    for solver in Pooling::SOLVERS.iter().filter(|solver| solver.name() != "Plain" || pick.is_multiple_of(4)) {
        let own = Vec::from_iter(plans.iter().filter(|plan| plan.solver.id() == solver.id()));
        own.get(pick / 4 % own.len().clamp(1, 12)).inspect(|plan| check_plan(trial, plan));
    }
}

/// Small integers make ties. Some of them become infinities and NaNs, at times so many that windows hold no number.
fn trial(layer: &Layer, direction: Direction, blend: [f64; 2], seed: u64) -> Trial<Pooling> {
    let data = if seed.is_multiple_of(3) { Data::Uniform } else { Data::SmallIntegers };
    let mut trial = Trial::new(layer.problem(direction), &blend, data, seed);
    let (mut random, source) = (fastrand::Rng::with_seed(seed), 1 - trial.problem.output());
    let (share, old) = ([0.0, 0.0, 0.02, 0.9][random.usize(..4)], trial.operands[source].clone());
    let oddities = [f64::NAN, f64::NAN, f64::NAN, f64::NAN, f64::NEG_INFINITY, f64::NEG_INFINITY, f64::INFINITY];
    trial.operands[source].fill(|at| if random.f64() < share { random.choice(oddities).unwrap() } else { old.at(at) });
    trial
}

fn check_random(cases: u32, layers: impl Strategy<Value = Layer>, direction: Direction) {
    for_all(cases, (layers, any_blend(), 0..10_000_usize), |(layer, blend, pick)| {
        // Scaling the lowest value of an empty window would overflow.
        let blend = if layer.mode == Mode::Max && direction == Direction::Forward {
            blend.map(|it| it.clamp(-0.5, 1.0))
        } else {
            blend
        };
        check(&trial(&layer, direction, blend, pick as u64), pick);
    });
}

#[test]
fn small_windows_forward() {
    check_random(7, small_windows(), Direction::Forward);
}

#[test]
fn small_windows_backward() {
    check_random(7, small_windows(), Direction::Backward);
}

#[test]
fn large_windows_forward() {
    check_random(10, large_windows(), Direction::Forward);
}

#[test]
fn large_windows_backward() {
    check_random(10, large_windows(), Direction::Backward);
}

/// Sizes are kernel arguments, so one program meets many of them at no cost.
#[test]
fn staged_blocks_of_every_kind() {
    for (direction, data_type) in [(Direction::Forward, DataType::F16), (Direction::Backward, DataType::F32)] {
        for_all(12, (1..9_u64, 2..14_u64, 4..40_u64, 3..30_u64), |(channels, depth, height, width)| {
            let indices = Some((IndexMode::Image, DataType::U16));
            let layer =
                Layer { data_type, indices, ..Layer::new(Mode::Max, &[2, channels, depth, height, width], [3, 1, 2]) };
            let trial = trial(&layer, direction, [1.0, 1.0], width);
            let plans = plans(&trial.problem, 1);
            let plan =
                plans.iter().find(|plan| plan.solver.name() == "Staged" && plan.plan.variant.starts_with("1x4x1 in"));
            check_plan(&trial, plan.unwrap());
        });
    }
}

#[test]
fn aligned_rows_move_in_runs() {
    let windows = select(vec![[3, 1], [3, 2], [3, 0], [5, 2], [5, 0], [5, 4]]);
    for direction in [Direction::Forward, Direction::Backward] {
        for_all(8, (small_windows(), &windows, 0..10_000_usize), |(mut layer, [size, pad], pick)| {
            layer.windows.fill(Window { size: 3, pad: 1, stride: 1 });
            *layer.windows.last_mut().unwrap() = Window { size, pad, stride: 1 };
            layer.lengths[2..].iter_mut().for_each(|length| *length = *length % 8 * 2 + 6);
            if layer.lengths.len() == 4 {
                // Flat images need whole runs of four, in x and in y.
                layer.lengths[3] *= 2;
                layer.windows[1].pad = if size == 3 { 1 } else { pad };
            }
            (layer.layouts, layer.extra_outputs) = ([Layout::ChannelsFirst; 3], 0);
            let trial = trial(&layer, direction, [0.5, (pick % 2) as f64], pick as u64);
            let plans = plans(&trial.problem, pick | usize::from(queue().capabilities().is_cpu));
            let in_runs = Vec::from_iter(plans.iter().filter(|plan| plan.plan.variant.ends_with("in runs")));
            check_plan(&trial, in_runs[pick / 2 % in_runs.len()]);
        });
    }
}

#[test]
fn strided_rows_move_in_runs() {
    let windows = select(vec![[3, 1], [2, 0], [4, 1], [5, 2]]);
    for_all(10, (small_windows(), windows, 0..10_000_usize), |(mut layer, [size, pad], pick)| {
        layer.windows.fill(Window { size: 3, pad: 1, stride: 2 });
        *layer.windows.last_mut().unwrap() = Window { size, pad, stride: 2 };
        layer.lengths[2..].iter_mut().for_each(|length| *length = *length % 4 * 4 + 8);
        (layer.layouts, layer.extra_outputs) = ([Layout::ChannelsFirst; 3], 0);
        let trial = trial(&layer, Direction::Forward, [0.5, (pick % 2) as f64], pick as u64);
        let plans = plans(&trial.problem, pick | usize::from(queue().capabilities().is_cpu));
        check_plan(&trial, plans.iter().find(|plan| plan.plan.variant.ends_with("in runs")).unwrap());
    });
}

#[test]
fn sliding_tiles_carry_their_overlap() {
    let windows = select(vec![[2, 0], [3, 1], [3, 0], [4, 3], [5, 2]]);
    for direction in [Direction::Forward, Direction::Backward] {
        for_all(6, (small_windows(), &windows, 0..10_000_usize), |(mut layer, [size, pad], pick)| {
            layer.windows.fill(Window { size: 3, pad: 1, stride: 1 + pick as u64 % 2 });
            (layer.windows[0], layer.lengths[2]) = (Window { size, pad, stride: 1 }, 9 + pick as u64 % 23);
            layer.extra_outputs = 0;
            let trial = trial(&layer, direction, [0.5, 1.0], pick as u64);
            let plans = plans(&trial.problem, 1);
            let sliding = Vec::from_iter(plans.iter().filter(|plan| plan.plan.variant.contains("for")));
            check_plan(&trial, sliding[pick % sliding.len()]);
        });
    }
}

/// A GPU may compare 16-bit values, and 8-bit indices, two at a time.
#[test]
fn neighbouring_channels_keep_their_own_indices() {
    for (data_type, channels) in [(DataType::F16, 16), (DataType::Bf16, 6), (DataType::F32, 12)] {
        for direction in [Direction::Forward, Direction::Backward] {
            let (layouts, indices) = ([Layout::ChannelsLast; 3], Some((IndexMode::Mask, DataType::U8)));
            let layer =
                Layer { data_type, layouts, indices, ..Layer::new(Mode::Max, &[2, channels, 13, 9], [3, 1, 1]) };
            let plans = plans(&layer.problem(direction), 0);
            let direct = || plans.iter().filter(|plan| plan.solver.name() == "Direct");
            let slides = |plan: &&Candidate<_>| plan.plan.variant.contains("for");
            for plan in direct().find(slides).into_iter().chain(direct().find(|plan| !slides(plan))) {
                (0..8).for_each(|seed| check_plan(&trial(&layer, direction, [1.0, 0.0], seed), plan));
            }
        }
    }
}

#[test]
fn long_rows_are_staged_in_pieces() {
    for direction in [Direction::Forward, Direction::Backward] {
        for_all(6, (1..4_u64, 1..12_u64, 400..3000_u64), |(channels, height, width)| {
            let (indices, layouts) = (Some((IndexMode::Image, DataType::U32)), [Layout::ChannelsLast; 3]);
            let layer = Layer { indices, layouts, ..Layer::new(Mode::Max, &[2, channels, height, width], [3, 1, 2]) };
            let trial = trial(&layer, direction, [1.0, 1.0], width);
            let plans = plans(&trial.problem, 1);
            check_plan(&trial, plans.iter().find(|plan| plan.plan.variant == "1x3x1 in 24K sideways").unwrap());
        });
    }
}

/// Rows and channels that fill no whole vectors, at each way of spacing a line. Sizes are kernel arguments.
#[test]
fn a_cpu_pools_whole_rows() {
    if !queue().capabilities().is_cpu {
        return;
    }
    let (mask, image) = (Some((IndexMode::Mask, DataType::U8)), Some((IndexMode::Image, DataType::U32)));
    let kinds = [
        (Mode::Max, image, DataType::F32, Layout::ChannelsFirst, [3, 1, 2]),
        (Mode::Max, mask, DataType::F16, Layout::ChannelsFirst, [4, 3, 3]),
        (Mode::Max, mask, DataType::F32, Layout::ChannelsLast, [3, 2, 1]),
        (Mode::Average, None, DataType::Bf16, Layout::ChannelsFirst, [3, 1, 1]),
        (Mode::Average, None, DataType::F32, Layout::ChannelsLast, [2, 1, 3]),
    ];
    for (mode, indices, data_type, layout, window) in kinds {
        for direction in [Direction::Forward, Direction::Backward] {
            for_all(6, (16..40_u64, 4..9_u64, 48..70_u64, 0..10_000_u64), |(channels, height, width, seed)| {
                let lengths =
                    if seed % 2 == 0 { vec![2, channels, height, width] } else { vec![1, channels, 5, 4, width] };
                let layer = Layer { indices, data_type, layouts: [layout; 3], ..Layer::new(mode, &lengths, window) };
                let trial = trial(&layer, direction, [0.5, (seed / 2 % 2) as f64], seed);
                check_plan(&trial, plans(&trial.problem, 0).iter().find(|plan| plan.solver.name() == "Rows").unwrap());
            });
        }
    }
}

#[test]
fn huge_windows_lose_nothing_however_they_are_shared() {
    for layout in [Layout::ChannelsFirst, Layout::ChannelsLast] {
        let layer = Layer { layouts: [layout; 3], ..Layer::global(Mode::Average, &[1, 4, 411, 401]) };
        let mut trial = Trial::new(layer.problem(Direction::Forward), &[1.0, 0.0], Data::Ones, 0);
        trial.operands[Pooling::X].fill_with(|| 0.1);
        let plans = plans(&trial.problem, 1);
        assert!(plans.iter().any(|plan| plan.plan.launches.len() == 2));
        for plan in plans {
            let y = &trial.run(queue(), &plan.plan).unwrap()[Pooling::Y];
            let means = [0, 1, 2, 3].map(|channel| y.at_offset(channel));
            assert!(means.iter().all(|mean| (mean - 0.1).abs() < 3e-8), "{plan}: {means:?}");
        }
    }
}

#[test]
fn an_item_may_gather_several_chunks() {
    let device = Capabilities { is_cpu: false, compute_units: 1, ..queue().capabilities().clone() };
    for layout in [Layout::ChannelsFirst, Layout::ChannelsLast] {
        let lengths = [2, 4, 19, 301];
        for layer in [Layer::global(Mode::Max, &lengths), Layer::new(Mode::Average, &lengths, [17, 3, 9])] {
            let trial = trial(&Layer { layouts: [layout; 3], ..layer }, Direction::Backward, [1.0, 1.0], 0);
            let plans = candidates(&trial.problem, &device, &Request::default()).unwrap();
            check_plan(&trial, plans.iter().find(|plan| plan.solver.name() == "Gather").unwrap());
        }
    }
}

#[test]
fn stray_indices_keep_the_backward_pass_in_bounds() {
    let layer =
        Layer { indices: Some((IndexMode::Image, DataType::U16)), ..Layer::new(Mode::Max, &[2, 3, 9, 17], [3, 1, 2]) };
    let mut trial = Trial::new(layer.problem(Direction::Backward), &[1.0, 0.0], Data::Uniform, 0);
    let mut random = fastrand::Rng::with_seed(0);
    trial.operands[Pooling::INDICES].fill_with(|| (random.u16(..) >> random.u8(..16)).into());
    check(&trial, 0);
}

#[test]
fn windows_pads_and_strides_may_be_as_large_as_an_int() {
    const MOST: u64 = i32::MAX as u64;
    for direction in [Direction::Forward, Direction::Backward] {
        for mode in [Mode::Max, Mode::AverageInclusive] {
            let layer = Layer {
                extra_outputs: 2,
                indices: Some((IndexMode::Image, DataType::U8)),
                ..Layer::new(mode, &[1, 2, 3, 4], [MOST, MOST - 1, MOST])
            };
            check(&Trial::new(layer.problem(direction), &[1.0, 0.0], Data::Uniform, 0), 0);
        }
    }
}

#[test]
fn an_input_may_overlap_itself() {
    let x = Tensor::new(DataType::F32, &[2, 3, 5, 20], &[3, 2, 1, 1]).unwrap();
    let y = Tensor::packed(DataType::F32, &[2, 3, 4, 1]).unwrap();
    let windows = [Window { size: 2, ..Window::UNIT }, Window { size: 20, ..Window::UNIT }];
    let problem = Pooling::new(Direction::Forward, Mode::Max, [&x, &y], &windows, None).unwrap();
    check(&Trial::new(problem, &[1.0, 0.0], Data::Uniform, 0), 0);
}

#[test]
fn a_hundred_widths_need_at_most_four_programs() {
    for layout in [Layout::ChannelsFirst, Layout::ChannelsLast] {
        for window in [[2, 0, 2], [3, 1, 2], [3, 1, 1], [5, 2, 1]] {
            for (direction, channels) in [(Direction::Forward, 64), (Direction::Backward, 64), (Direction::Forward, 3)]
            {
                let programs = |width| {
                    let layer =
                        Layer { layouts: [layout; 3], ..Layer::new(Mode::Max, &[8, channels, 96, width], window) };
                    let chosen = candidates(&layer.problem(direction), &h100(), &Request::default()).unwrap().remove(0);
                    chosen.plan.launches.into_iter().map(|launch| launch.program)
                };
                let count = (100..200).flat_map(programs).collect::<HashSet<_>>().len();
                assert!(count <= 4, "{count} programs for {direction:?}, {layout:?}, {channels} channels, {window:?}");
            }
        }
    }
}
