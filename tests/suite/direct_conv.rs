//! The direct convolution kernels, on layers that they take.

use std::collections::HashSet;

use MIOpen::conv::{Convolution, Direction, Window};
use MIOpen::runtime::Capabilities;
use MIOpen::solver::{Candidate, Request, candidates};
use MIOpen::verify::{Data, Trial};
use proptest::prelude::*;
use proptest::sample::select;

use crate::common::{Layout, any_blend, any_float_type, any_layouts, check_plan, for_all, queue};
use crate::conv::Layer;
use crate::devices::{h100, mi100};

fn any_narrow_layer(channels: Vec<[u64; 2]>) -> impl Strategy<Value = Layer> {
    let window = (select(vec![0, 1, 1, 2, 3]), select(vec![1, 1, 2, 2, 3]), select(vec![1, 1, 1, 2, 3]));
    let axis = |lengths: &[u64], taps: &[u64]| {
        (select(lengths.to_vec()), select(taps.to_vec()), window.clone())
            .prop_map(|(input, taps, (pad, stride, dilation))| (input, taps, Window { pad, stride, dilation }))
    };
    let side = || axis(&[1, 5, 7, 8, 14, 16, 17, 24], &[1, 2, 3, 3, 3, 5]);
    let axes = prop_oneof![3 => vec![side(), side()], 1 => vec![axis(&[1, 4, 5], &[1, 2, 3]), side(), side()]];
    (any_float_type(), any_layouts(), select(vec![1, 3, 9]), select(vec![1, 3, 8, 20, 48]), select(channels), axes)
        .prop_map(|(data_type, layouts, batch, groups, channels, axes)| Layer {
            data_type,
            layouts,
            batch,
            groups,
            channels,
            axes,
        })
}

fn direct_plans(problem: &Convolution, device: &Capabilities, solver: u64) -> Vec<Candidate<Convolution>> {
    candidates(problem, device, &Request { solver: Some(solver), variant: None }).unwrap_or_default()
}

fn check_layers(cases: u32, layers: impl Strategy<Value = Layer>, device: &Capabilities) {
    for_all(cases, (layers, any_blend(), 0..48_usize), |(layer, scalars, pick)| {
        for direction in Direction::ALL {
            let mut trial = Trial::new(layer.problem(direction), &scalars, Data::Uniform, pick as u64);
            trial.samples = 500;
            let [whole, split] = [20, 21].map(|solver| direct_plans(&trial.problem, device, solver));
            assert!(!whole.is_empty(), "{}", trial.problem);
            for plans in [whole, split].iter().filter(|plans| !plans.is_empty()) {
                check_plan(&trial, &plans[pick % plans.len()]);
            }
        }
    });
}

/// A CPU runs a GPU's plans too, so they are tested wherever the tests run.
fn gpu() -> Capabilities {
    if queue().capabilities().is_cpu { mi100() } else { queue().capabilities().clone() }
}

#[test]
fn depthwise_layers_match_the_reference() {
    check_layers(2, any_narrow_layer(vec![[1, 1]]), queue().capabilities());
}

#[test]
fn narrow_groups_match_the_reference() {
    check_layers(2, any_narrow_layer(vec![[1, 1], [1, 2], [4, 4], [8, 8], [3, 16], [16, 6], [2, 40]]), &gpu());
}

#[test]
fn vectors_of_a_groups_channels_match_the_reference() {
    let in_vectors = any_narrow_layer(vec![[8, 8], [3, 16], [16, 3], [12, 20]]);
    let layers = in_vectors.prop_map(|layer| Layer { layouts: [Layout::ChannelsLast; 3], ..layer });
    check_layers(2, layers, queue().capabilities());
}

/// One plain sum of these 784 products errs by 5e-7.
#[test]
fn long_sums_stay_accurate() {
    let layer = Layer::new([1, 3, 40, 40], [64, 7, 7], Window { pad: 3, stride: 2, dilation: 1 });
    let trial = Trial::new(layer.problem(Direction::BackwardData), &[1.0, 0.0], Data::Uniform, 0);
    let after = trial.run(queue(), &direct_plans(&trial.problem, &gpu(), 20)[0].plan).unwrap();
    let error = trial.judge(&after).unwrap().relative_error;
    assert!(error < 2.5e-7, "{error:e}");
}

#[test]
fn gpus_run_depthwise_layers_directly() {
    for (device, layout) in
        [(h100(), Layout::ChannelsFirst), (h100(), Layout::ChannelsLast), (mi100(), Layout::ChannelsFirst)]
    {
        let layer = Layer::new([32, 1, 28, 28], [1, 5, 5], Window { pad: 2, ..Window::UNIT });
        for direction in Direction::ALL {
            let problem = Layer { groups: 96, layouts: [layout; 3], ..layer.clone() }.problem(direction);
            let first = &candidates(&problem, &device, &Request::default()).unwrap()[0];
            assert!(first.solver.name().starts_with("Direct"), "{problem}: {first}");
        }
    }
}

#[test]
fn nearby_sizes_share_their_programs() {
    for layout in [Layout::ChannelsFirst, Layout::ChannelsLast] {
        for (groups, channels, filters, stride) in [(96, 1, 1, 1), (96, 1, 1, 2), (1, 3, 64, 1), (32, 4, 4, 1)] {
            for (direction, solver) in
                [(Direction::Forward, 20), (Direction::BackwardData, 20), (Direction::BackwardWeights, 21)]
            {
                let programs = (100..200).flat_map(|side| {
                    let window = Window { pad: 1, stride, dilation: 1 };
                    let layer = Layer::new([8, channels, side, side], [filters, 3, 3], window);
                    let problem = Layer { groups, layouts: [layout; 3], ..layer }.problem(direction);
                    direct_plans(&problem, &h100(), solver)
                        .swap_remove(0)
                        .plan
                        .launches
                        .into_iter()
                        .map(|it| it.program)
                });
                let count = programs.collect::<HashSet<_>>().len();
                assert!(
                    count <= 4,
                    "{count} programs for {direction:?} in {layout:?}, {groups} groups, stride {stride}"
                );
            }
        }
    }
}
