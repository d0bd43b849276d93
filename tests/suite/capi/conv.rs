//! The classic and Immediate calls, in all three directions.

use std::ptr::null_mut;

use MIOpen::capi::miopenDataType_t::*;
use MIOpen::capi::miopenTensorLayout_t::*;
use MIOpen::capi::*;
use MIOpen::conv::Direction;
use MIOpen::runtime::{Buffer, Device, Queue};
use MIOpen::tensor::{DataType, Tensor};
use proptest::prelude::*;

use super::conv_call::{Arguments, Setup, Shape};
use crate::api::*;
use crate::common::{Layout, any_blend, for_all, queue};

const OVERWRITE: [f64; 2] = [1.0, 0.0];

/// One shape for most tests, so that they share their programs.
pub fn small() -> Shape {
    Shape::simple([2, 4, 6, 7], [8, 4, 3, 3], 1)
}

fn any_shape(transposed: bool) -> impl Strategy<Value = Shape> {
    let axis = (1..6_u64, 1..4_u64, 0..3, 1..4, 1..3, 0..3);
    (1..3_u64, 1..3_u64, 1..4_u64, 1..4_u64, prop::collection::vec(axis, 2..=3)).prop_map(
        move |(n, groups, c, k, axes)| {
            let w = if transposed { [c * groups, k] } else { [k * groups, c] };
            Shape {
                transposed,
                groups: groups as _,
                x: [n, c * groups].into_iter().chain(axes.iter().map(|axis| axis.0)).collect(),
                w: w.into_iter().chain(axes.iter().map(|axis| axis.1)).collect(),
                axes: axes
                    .iter()
                    .map(|&(_, _, pad, stride, dilation, extra)| [pad, stride, dilation, extra % stride])
                    .collect(),
            }
        },
    )
}

fn matches_the_definition(cases: u32, transposed: bool) {
    for_all(cases, (any_shape(transposed), any_blend()), |(shape, scalars)| {
        for direction in Direction::ALL {
            let setup = Setup::new(&shape, direction);
            ok(setup.arguments().run(0, Some(scalars.map(|it| it as f32))));
            setup.check(scalars);
        }
    });
}

#[test]
fn plain_convolutions_match_the_definition() {
    matches_the_definition(2, false);
}

#[test]
fn transposed_convolutions_match_the_definition() {
    matches_the_definition(6, true);
}

#[test]
fn a_new_handle_needs_no_find_and_gradients_accumulate() {
    let (x, w) = (upload(&[1.0; 16]), upload(&[1.0; 9]));
    let (shape, y) = (Shape::simple([1, 1, 4, 4], [1, 1, 3, 3], 0), upload(&[f32::NAN; 4]));
    let setup = Setup::new(&shape, Direction::Forward);
    ok(Arguments { memories: [&x, &w, &y].map(memory), ..setup.arguments() }.run(1, None));
    assert_eq!(download(&y), [9.0; 4]);

    let (dw, dy, direction) = (upload(&[10.0; 9]), upload(&[1.0; 4]), Direction::BackwardWeights);
    ok(Arguments { direction, memories: [&x, &dw, &dy].map(memory), ..setup.arguments() }.run(1, Some([1.0, 1.0])));
    assert_eq!(download(&dw), [14.0; 9]);
}

#[test]
fn every_enumerator_runs_and_other_algorithms_are_refused() {
    for (direction, valid) in Direction::ALL.into_iter().zip([&[0, 1, 2, 3, 5][..], &[0, 1, 2, 3, 4, 5], &[0, 1, 3, 5]])
    {
        let mut setup = Setup::new(&small(), direction);
        for algorithm in -1..7 {
            setup.reset();
            if valid.contains(&algorithm) {
                ok(setup.arguments().run(algorithm, None));
                setup.check(OVERWRITE);
            } else {
                refused(setup.arguments().run(algorithm, None), &format!("algo is {algorithm}"));
                setup.check_untouched();
            }
        }
    }
}

#[test]
fn find_returns_what_fits_the_workspace_given() {
    for direction in Direction::ALL {
        let mut setup = Setup::new(&small(), direction);
        let advised = result(|out| setup.arguments().workspace_size(out));
        for bytes in [advised, advised / 2, 0] {
            let workspace = Buffer::with_contents(queue(), &vec![0xff; bytes]).unwrap();
            let mut results = [miopenConvAlgoPerf_t::default(); 4];
            let count =
                result(|count| setup.arguments().with_workspace(&workspace).find(3, count, results.as_mut_ptr()));
            let (found, rest) = results.split_at(count as usize);
            assert!(found.is_sorted_by_key(|it| it.time) && rest.iter().all(|it| *it == Default::default()));
            let implicit_gemm = if direction == Direction::Forward { 0 } else { 5 };
            let algorithms = Vec::from_iter(found.iter().map(|it| it.algorithm));
            assert!([&[1][..], &[implicit_gemm], &[1, implicit_gemm], &[implicit_gemm, 1]].contains(&&*algorithms));
            assert!(found.iter().all(|it| it.time > 0.0 && it.memory <= bytes), "{found:?} for {bytes} bytes");

            setup.reset();
            ok(Arguments { workspace: (memory(&workspace), found[0].memory), ..setup.arguments() }
                .run(found[0].algorithm, None));
            setup.check(OVERWRITE);
        }
    }
}

#[test]
fn fast_mode_runs_nothing() {
    let setup = Setup::new(&Shape::simple([3, 4, 6, 7], [8, 4, 3, 3], 1), Direction::Forward);
    ok(unsafe { miopenHiddenSetConvolutionFindMode(setup.convolution.0, 2) });
    let found = result(|results| setup.arguments().find(1, &mut 0, results));
    assert!(found.time > 0.0);
    setup.check_untouched();
}

#[test]
fn every_solution_runs_in_its_workspace_and_refuses_less() {
    for direction in Direction::ALL {
        let mut setup = Setup::new(&small(), direction);
        let solutions = setup.arguments().solutions();
        assert_eq!(result(|out| setup.arguments().solution_count(out)), solutions.len());
        assert!(solutions.is_sorted_by_key(|it| it.time));
        assert_eq!(result(|count| setup.arguments().list(1, count, null_mut())), 1);
        for miopenConvSolution_t { solution_id: id, workspace_size: bytes, algorithm, .. } in solutions {
            setup.reset();
            assert_eq!(result(|out| setup.arguments().solution_workspace(id, out)), bytes);
            assert_eq!(result(|out| unsafe { miopenGetSolverIdConvAlgorithm(id, out) }), algorithm);
            let workspace = Buffer::with_contents(queue(), &vec![0xff; bytes]).unwrap();
            if bytes > 0 {
                for short in [(memory(&workspace), bytes - 1), (null_mut(), bytes)] {
                    refused(Arguments { workspace: short, ..setup.arguments() }.immediate(id), "the solution needs");
                }
            }
            ok(setup.arguments().compile(id));
            setup.check_untouched();
            ok(setup.arguments().with_workspace(&workspace).immediate(id));
            setup.check(OVERWRITE);
        }
    }
}

#[test]
fn layouts_may_be_mixed() {
    let (shape, layouts) = (small(), [Layout::ChannelsLast, Layout::Scattered(1), Layout::Scattered(2)]);
    let lengths = [&shape.x, &shape.w, &shape.y()];
    let tensors = [0, 1, 2].map(|it| layouts[it].tensor(DataType::F16, lengths[it]));
    let setup = Setup::with_tensors(&shape, Direction::Forward, tensors);
    ok(setup.arguments().run(0, Some([2.0, -1.0])));
    setup.check([2.0, -1.0]);
}

/// Runs and checks `setup` with some of its tensors rearranged into blocks of channels.
fn run_in_blocks(setup: &mut Setup, blocked: [Option<(miopenDataType_t, miopenTensorLayout_t)>; 3], scalars: [f32; 2]) {
    let moved = |index: usize, bytes: &[u8], into_blocks: bool| {
        let Some((_, layout)) = blocked[index] else { return bytes.to_vec() };
        let (tensor, mut moved) = (&setup.hosts[index].tensor, bytes.to_vec());
        let (&[batch, channels, height, width], size) = (tensor.lengths(), tensor.data_type().size() as usize) else {
            panic!()
        };
        let lanes = if matches!(layout, miopenTensorNCHWc8 | miopenTensorCHWNc8) { 8 } else { 4 };
        for plain in 0..tensor.elements() {
            let [n, c, h, w] = tensor.coordinates_of(plain)[..] else { panic!() };
            let block = match layout {
                miopenTensorCHWNc4 | miopenTensorCHWNc8 => ((c / lanes * height + h) * width + w) * batch + n,
                _ => ((n * (channels / lanes) + c / lanes) * height + h) * width + w,
            };
            let [plain, blocked] = [plain, block * lanes + c % lanes].map(|offset| offset as usize * size);
            let [from, to] = if into_blocks { [plain, blocked] } else { [blocked, plain] };
            moved[to..][..size].copy_from_slice(&bytes[from..][..size]);
        }
        moved
    };
    let buffers = [0, 1, 2].map(|it| Buffer::with_contents(queue(), &moved(it, &setup.hosts[it].bytes, true)).unwrap());
    for ((descriptor, host), blocked) in setup.descriptors.iter().zip(&setup.hosts).zip(blocked) {
        let (lengths, Some((data_type, layout))) = (ints(host.tensor.lengths()), blocked) else { continue };
        ok(unsafe {
            miopenSetNdTensorDescriptorWithLayout(descriptor.0, given(data_type), given(layout), lengths.as_ptr(), 4)
        });
    }
    ok(Arguments { memories: buffers.each_ref().map(memory), ..setup.arguments() }.run(0, Some(scalars)));
    setup.buffers = [0, 1, 2]
        .map(|it| Buffer::with_contents(queue(), &moved(it, &buffers[it].read(queue()).unwrap(), false)).unwrap());
    setup.check(scalars.map(f64::from));
}

#[test]
fn vector_layouts_match_the_definition() {
    let shape = Shape::simple([2, 16, 4, 5], [8, 16, 3, 3], 1);
    let cases = [
        (Direction::Forward, [miopenTensorNCHWc4, miopenTensorCHWNc4, miopenTensorNCHWc4], [1.0, 0.0]),
        (Direction::BackwardWeights, [miopenTensorNCHWc8, miopenTensorCHWNc8, miopenTensorNCHWc8], [2.0, -1.0]),
    ];
    for (direction, layouts, scalars) in cases {
        run_in_blocks(&mut Setup::new(&shape, direction), layouts.map(|it| Some((miopenFloat, it))), scalars);
    }
}

#[test]
fn int8_goes_forward_into_each_type() {
    let shape = Shape::simple([2, 8, 4, 5], [3, 8, 3, 3], 1);
    let int8x4 = Some((miopenInt8x4, miopenTensorNCHW));
    for (output, inputs) in [(DataType::I32, int8x4), (DataType::F32, None), (DataType::I8, None)] {
        let tensors = [(DataType::I8, &shape.x), (DataType::I8, &shape.w), (output, &shape.y())];
        let tensors = tensors.map(|(data_type, lengths)| Tensor::packed(data_type, lengths).unwrap());
        let mut setup = Setup::with_tensors(&shape, Direction::Forward, tensors);
        run_in_blocks(&mut setup, [inputs, inputs, None], [1.0, 0.0]);
        refused(Arguments { direction: Direction::BackwardWeights, ..setup.arguments() }.run(0, None), "forward i8");
    }
}

#[test]
fn bad_descriptors_are_refused_by_every_call() {
    for direction in Direction::ALL {
        let setup = Setup::new(&small(), direction);
        let (good, id) = (setup.arguments(), setup.arguments().solutions()[0].solution_id);
        let refused_by_all = |bad: Arguments, words| {
            let (mut size, mut count, mut found) = (7, 7, miopenConvAlgoPerf_t::default());
            refused(bad.workspace_size(&mut size), words);
            refused(bad.find(1, &mut count, &mut found), words);
            refused(bad.run(0, None), words);
            refused(bad.solution_count(&mut size), words);
            refused(bad.list(1, &mut size, null_mut()), words);
            refused(bad.solution_workspace(id, &mut size), words);
            refused(bad.compile(id), words);
            refused(bad.immediate(id), words);
            assert_eq!((size, count, found), (7, 7, Default::default()));
        };
        refused_by_all(Arguments { handle: null_mut(), ..good }, "handle is null");
        refused_by_all(Arguments { convolution: null_mut(), ..good }, "convDesc is null");
        let in_three_groups = Shape { groups: 3, ..small() }.descriptor();
        refused_by_all(Arguments { convolution: in_three_groups.0, ..good }, "3 groups");
        let far_apart = Shape { axes: vec![[0, i32::MAX, 1, 0]; 2], ..small() }.descriptor();
        refused_by_all(Arguments { convolution: far_apart.0, ..good }, "over 2^31 - 1");
        for index in 0..3 {
            let refused_as = |descriptor, words| {
                let mut bad = good;
                bad.descriptors[index] = descriptor;
                refused_by_all(bad, words);
            };
            let tensor = &setup.hosts[index].tensor;
            let longer = |axis: usize| Vec::from_iter((0..4).map(|it| tensor.lengths()[it] + u64::from(it == axis)));
            refused_as(null_mut(), "Desc is null");
            refused_as(unset_descriptor().0, "has not been set");
            refused_as(describe_floats(&tensor.lengths()[1..]).0, "ranks");
            refused_as(describe(&tensor.with_type(DataType::F16)).0, "must all be");
            refused_as(describe_floats(&longer(0)).0, if index == 1 { "filters" } else { "batch" });
            refused_as(describe_floats(&longer(1)).0, "channels");
            if index == direction.output() {
                refused_as(describe(&Tensor::new(DataType::F32, tensor.lengths(), &[1; 4]).unwrap()).0, "overlap");
            }
        }
        setup.check_untouched();
    }
}

#[test]
fn bad_buffers_counts_and_ids_are_refused() {
    let elsewhere = Queue::create(&Device::preferred().unwrap()).unwrap();
    let foreign = Buffer::new(&elsewhere, 1 << 16).unwrap();
    for direction in Direction::ALL {
        let setup = Setup::new(&small(), direction);
        let solutions = setup.arguments().solutions();
        let (good, id) = (setup.arguments(), solutions.iter().find(|it| it.workspace_size == 0).unwrap().solution_id);
        let (mut size, mut count, mut found) = (7, 7, miopenConvAlgoPerf_t::default());
        let mut refused_by_all = |bad: Arguments, words| {
            refused(bad.find(1, &mut count, &mut found), words);
            refused(bad.run(0, None), words);
            refused(bad.immediate(id), words);
        };
        for (index, host) in setup.hosts.iter().enumerate() {
            let short = Buffer::new(queue(), host.tensor.bytes() - 1).unwrap();
            for (spoiled, words) in
                [(null_mut(), "is null"), (memory(&short), "are needed"), (memory(&foreign), "another context")]
            {
                let mut bad = good;
                bad.memories[index] = spoiled;
                refused_by_all(bad, words);
            }
        }
        refused_by_all(Arguments { workspace: (good.memories[0], 4), ..good }, "the workspace overlaps");
        let roomy = upload(&[0.0; 1 << 14]);
        refused_by_all(Arguments { memories: [memory(&roomy); 3], ..good }, "the same buffer");
        refused_by_all(good.with_workspace(&foreign), "the workspace belongs to another context");
        let workspace = upload(&[0.0; 4]);
        refused_by_all(
            Arguments { workspace: (memory(&workspace), usize::MAX), ..good },
            "the workspace holds 16 bytes",
        );

        for most in [0, -1] {
            refused(good.find(most, &mut count, &mut found), "requestAlgoCount");
        }
        refused(good.find(1, null_mut(), &mut found), "returnedAlgoCount is null");
        refused(good.find(1, &mut count, null_mut()), "perfResults is null");
        refused(good.workspace_size(null_mut()), "workSpaceSize is null");
        refused(good.solution_count(null_mut()), "solutionCount is null");
        refused(good.list(0, &mut size, null_mut()), "maxSolutionCount is 0");
        refused(good.list(1, null_mut(), null_mut()), "are null");
        refused(good.solution_workspace(id, null_mut()), "workSpaceSize is null");
        for unknown in [0, u64::MAX] {
            refused(good.solution_workspace(unknown, &mut size), "no solver has the id");
            refused(good.compile(unknown), "no solver has the id");
            refused(good.immediate(unknown), "no solver has the id");
        }
        assert_eq!((size, count, found), (7, 7, Default::default()));
        setup.check_untouched();
    }
}
