use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};

use MIOpen::capi::miopenIndexType_t::*;
use MIOpen::capi::miopenPoolingMode_t::*;
use MIOpen::capi::miopenPoolingWorkspaceIndexMode_t::*;
use MIOpen::capi::*;
use MIOpen::runtime::Buffer;
use MIOpen::tensor::{DataType, Tensor};
use half::f16;

use crate::api::*;
use crate::common::queue;

fn unset() -> Owned<miopenPoolingDescriptor> {
    Owned::new(|out| unsafe { miopenCreatePoolingDescriptor(out) }, miopenDestroyPoolingDescriptor)
}

fn pooling(
    mode: miopenPoolingMode_t,
    window: &[c_int],
    pad: &[c_int],
    stride: &[c_int],
) -> Owned<miopenPoolingDescriptor> {
    let (pooling, axes) = (unset(), window.len() as c_int);
    ok(unsafe {
        miopenSetNdPoolingDescriptor(pooling.0, given(mode), axes, window.as_ptr(), pad.as_ptr(), stride.as_ptr())
    });
    pooling
}

fn output_lengths(pooling: miopenPoolingDescriptor_t, x: &[u64]) -> Vec<u64> {
    let mut lengths = vec![0; x.len()];
    ok(unsafe {
        miopenGetPoolingNdForwardOutputDim(pooling, describe_floats(x).0, x.len() as c_int, lengths.as_mut_ptr())
    });
    lengths.into_iter().map(|length| length as u64).collect()
}

#[derive(Clone, Copy)]
struct Arguments {
    handle: miopenHandle_t,
    pooling: miopenPoolingDescriptor_t,
    x_desc: miopenTensorDescriptor_t,
    x: *mut c_void,
    y_desc: miopenTensorDescriptor_t,
    y: *mut c_void,
    indices: *mut c_void,
}

impl Arguments {
    fn forward(self) -> miopenStatus_t {
        let Self { handle, pooling, x_desc, x, y_desc, y, indices } = self;
        unsafe { miopenPoolingForward(handle, pooling, null(), x_desc, x, null(), y_desc, y, true, indices, 0) }
    }

    /// From y into x.
    fn backward(self) -> miopenStatus_t {
        let Self { handle, pooling, x_desc, x, y_desc, y, indices } = self;
        unsafe {
            miopenPoolingBackward(
                handle,
                pooling,
                null(),
                y_desc,
                null(),
                y_desc,
                y,
                x_desc,
                null(),
                null(),
                x_desc,
                x,
                indices,
            )
        }
    }
}

/// y, the indices, and dx for a dy of ones.
fn both_passes(pooling: &Owned<miopenPoolingDescriptor>, lengths: &[u64], x: &[f32]) -> (Vec<f32>, Vec<u8>, Vec<f32>) {
    let y_lengths = output_lengths(pooling.0, lengths);
    let (handle, x_desc, y_desc) = (handle(), describe_floats(lengths), describe_floats(&y_lengths));
    let outputs = y_lengths.iter().product::<u64>() as usize;
    let [x, dx, y, dy] = [x, &vec![f32::NAN; x.len()], &vec![f32::NAN; outputs], &vec![1.0; outputs]].map(upload);
    let bytes = result(|out| unsafe { miopenPoolingGetWorkSpaceSizeV2(pooling.0, y_desc.0, out) });
    let indices = Buffer::with_contents(queue(), &vec![0xff; bytes]).unwrap();
    let workspace = if bytes > 0 { memory(&indices) } else { null_mut() };
    let call = Arguments {
        handle: handle.0,
        pooling: pooling.0,
        x_desc: x_desc.0,
        x: memory(&x),
        y_desc: y_desc.0,
        y: memory(&y),
        indices: workspace,
    };
    ok(call.forward());
    ok(Arguments { x: memory(&dx), y: memory(&dy), ..call }.backward());
    (download(&y), indices.read(queue()).unwrap(), download(&dx))
}

#[test]
fn a_descriptor_reads_back_and_setting_the_window_resets_its_indices() {
    let pooling = pooling(miopenPoolingAverage, &[2, 3, 4], &[0, 1, 2], &[5, 6, 7]);
    let indices = || unsafe {
        (
            result(|out| miopenGetPoolingIndexType(pooling.0, out)),
            result(|out| miopenGetPoolingWorkSpaceIndexMode(pooling.0, out)),
        )
    };
    assert_eq!(indices(), (miopenIndexUint8, miopenPoolingWorkspaceIndexImage));
    let (mut axes, mut window, mut stride) = (0, [-1; 4], [-1; 4]);
    ok(unsafe {
        miopenGetNdPoolingDescriptor(pooling.0, 4, null_mut(), &mut axes, window.as_mut_ptr(), null_mut(), null_mut())
    });
    ok(unsafe {
        miopenGetNdPoolingDescriptor(pooling.0, 2, null_mut(), null_mut(), null_mut(), null_mut(), stride.as_mut_ptr())
    });
    assert_eq!((axes, window, stride), (3, [2, 3, 4, -1], [5, 6, -1, -1]));

    ok(unsafe { miopenSetPoolingIndexType(pooling.0, given(miopenIndexUint32)) });
    assert_eq!(indices(), (miopenIndexUint32, miopenPoolingWorkspaceIndexImage));
    ok(unsafe { miopenSet2dPoolingDescriptor(pooling.0, given(miopenPoolingMax), 1, 2, 3, 4, 5, 6) });
    assert_eq!(indices(), (miopenIndexUint8, miopenPoolingWorkspaceIndexMask));
    let mut values = [0; 6];
    let [a, b, c, d, e, f] = values.each_mut();
    assert_eq!(
        result(|mode| unsafe { miopenGet2dPoolingDescriptor(pooling.0, mode, a, b, c, d, e, f) }),
        miopenPoolingMax
    );
    assert_eq!(values, [1, 2, 3, 4, 5, 6]);
}

#[test]
fn sizes() {
    let (max, y) = (pooling(miopenPoolingMax, &[5, 3], &[0, 1], &[2, 2]), describe_floats(&[2, 3, 4, 5]));
    let mut lengths = [0; 4];
    let [n, c, h, w] = lengths.each_mut();
    ok(unsafe { miopenGetPoolingForwardOutputDim(max.0, describe_floats(&[2, 3, 2, 8]).0, n, c, h, w) });
    assert_eq!(lengths, [2, 3, 1, 4]);
    ok(unsafe { miopenSetPoolingIndexType(max.0, given(miopenIndexUint64)) });
    let bytes = |pooling| result(|out| unsafe { miopenPoolingGetWorkSpaceSizeV2(pooling, y.0, out) });
    assert_eq!([bytes(max.0), bytes(pooling(miopenPoolingAverage, &[2, 2], &[0, 0], &[2, 2]).0)], [960, 0]);
    assert_eq!(result(|out| unsafe { miopenPoolingGetWorkSpaceSize(y.0, out) }), 120);
}

#[test]
fn padding_counts_only_in_the_inclusive_divisor() {
    for (mode, right) in [(miopenPoolingAverage, 1.0), (miopenPoolingAverageInclusive, 4.0 / 9.0)] {
        let (y, _, dx) = both_passes(&pooling(mode, &[3, 3], &[1, 1], &[1, 1]), &[1, 1, 2, 2], &[1.0; 4]);
        assert_eq!([y, dx], [[right; 4]; 2]);
    }
}

#[test]
fn windows_wholly_in_the_padding_give_the_lowest_value_and_no_gradient() {
    for (mode, empty) in [(miopenPoolingMax, f32::MIN), (miopenPoolingAverage, 0.0)] {
        let pooling = pooling(mode, &[1, 2], &[1, 0], &[1, 1]);
        assert_eq!(output_lengths(pooling.0, &[1, 4, 4, 4]), [1, 4, 6, 3]);
        let (y, _, dx) = both_passes(&pooling, &[1, 4, 4, 4], &[1.0; 64]);
        assert_eq!(y, [&[empty; 3][..], &[1.0; 12], &[empty; 3]].concat().repeat(4));
        assert_eq!(dx.iter().sum::<f32>(), 48.0);
    }
}

#[test]
fn the_gradient_goes_to_the_maximum() {
    let x = Vec::from_iter((0..384).map(|value| value as f32));
    let (_, indices, dx) = both_passes(&pooling(miopenPoolingMax, &[2, 2], &[0, 0], &[2, 2]), &[2, 3, 8, 8], &x);
    assert_eq!(indices, [3; 96]);
    assert_eq!(dx, Vec::from_iter((0..384).map(|cell| (cell % 2 * (cell / 8 % 2)) as f32)));
}

#[test]
fn windows_with_no_number() {
    let (nan, low) = (f32::NAN, f32::NEG_INFINITY);
    let pooling = pooling(miopenPoolingMax, &[1, 2], &[0, 0], &[1, 2]);
    ok(unsafe { miopenSetPoolingWorkSpaceIndexMode(pooling.0, given(miopenPoolingWorkspaceIndexImage)) });
    let (y, indices, dx) = both_passes(&pooling, &[1, 1, 1, 8], &[nan, 1.0, nan, nan, low, low, nan, low]);
    assert_eq!(format!("{y:?}"), "[1.0, NaN, -inf, -inf]");
    assert_eq!((indices, dx), (vec![1, 2, 4, 7], vec![0.0, 1.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0]));
}

#[test]
fn a_huge_half_window_of_ones_averages_to_one() {
    let tensors = [[1, 64, 410, 400], [1, 64, 1, 1]].map(|lengths| Tensor::packed(DataType::F16, &lengths).unwrap());
    let filled =
        |tensor: &Tensor, value: f16| Buffer::repeating(queue(), &value.to_ne_bytes(), tensor.bytes()).unwrap();
    let (x, y, [x_desc, y_desc]) =
        (filled(&tensors[0], f16::ONE), filled(&tensors[1], f16::NAN), tensors.each_ref().map(describe));
    let (handle, pooling) = (handle(), pooling(miopenPoolingAverage, &[410, 400], &[0, 0], &[1, 1]));
    ok(Arguments {
        handle: handle.0,
        pooling: pooling.0,
        x_desc: x_desc.0,
        x: memory(&x),
        y_desc: y_desc.0,
        y: memory(&y),
        indices: null_mut(),
    }
    .forward());
    assert_eq!(y.read(queue()).unwrap(), f16::ONE.to_ne_bytes().repeat(64));
}

#[test]
fn bad_settings_and_queries_change_nothing() {
    let (flat, deep, x) = (
        pooling(miopenPoolingMax, &[2, 2], &[0, 0], &[2, 2]),
        pooling(miopenPoolingMax, &[1; 3], &[c_int::MAX; 3], &[1; 3]),
        describe_floats(&[1, 1, 4, 4]),
    );
    let (max, ones, mut values, mut mode) = (given(miopenPoolingMax), [1; 4].as_ptr(), [-1; 5], miopenPoolingAverage);
    let out = values.as_mut_ptr();
    unsafe {
        refused(miopenCreatePoolingDescriptor(null_mut()), "poolDesc is null");
        refused(miopenSet2dPoolingDescriptor(null_mut(), max, 1, 1, 0, 0, 1, 1), "poolDesc is null");
        refused(miopenSet2dPoolingDescriptor(flat.0, raw_enum(3), 1, 1, 0, 0, 1, 1), "mode is 3");
        refused(miopenSet2dPoolingDescriptor(flat.0, max, 1, 0, 0, 0, 1, 1), "windowWidth is 0");
        refused(miopenSet2dPoolingDescriptor(flat.0, max, 1, 1, -1, 0, 1, 1), "pad_h is -1");
        refused(miopenSet2dPoolingDescriptor(flat.0, max, 1, 1, 0, 0, 0, 1), "stride_h is 0");
        refused(miopenSetNdPoolingDescriptor(flat.0, max, 4, ones, ones, ones), "nbDims is 4");
        refused(miopenSetNdPoolingDescriptor(flat.0, max, 2, ones, null(), ones), "padA is null");
        refused(miopenSetNdPoolingDescriptor(flat.0, max, 2, ones, ones, [1, 0].as_ptr()), "stridesA is [1, 0]");
        refused(miopenSetPoolingIndexType(flat.0, raw_enum(4)), "index_type is 4");
        refused(miopenSetPoolingWorkSpaceIndexMode(flat.0, raw_enum(-1)), "workspace_index is -1");
        refused(miopenGetPoolingIndexType(flat.0, null_mut()), "index_type is null");
        refused(miopenGetPoolingWorkSpaceIndexMode(flat.0, null_mut()), "workspace_index is null");
        refused(
            miopenGet2dPoolingDescriptor(flat.0, &mut mode, out, out, out, out, out, null_mut()),
            "stride_w is null",
        );
        refused(miopenGet2dPoolingDescriptor(deep.0, &mut mode, out, out, out, out, out, out), "3-D, not 2-D");
        refused(miopenGetNdPoolingDescriptor(flat.0, -1, &mut mode, out, out, out, out), "nbDimsRequested is -1");
        refused(miopenGetPoolingForwardOutputDim(unset().0, x.0, out, out, out, out), "has not been set");
        refused(miopenGetPoolingForwardOutputDim(deep.0, x.0, out, out, out, out), "rank 4");
        refused(miopenGetPoolingNdForwardOutputDim(flat.0, x.0, 3, out), "3 lengths");
        refused(miopenGetPoolingNdForwardOutputDim(deep.0, describe_floats(&[1; 5]).0, 5, out), "do not fit in an int");
        refused(miopenPoolingGetWorkSpaceSize(x.0, null_mut()), "workSpaceSize is null");
        refused(miopenPoolingGetWorkSpaceSizeV2(flat.0, unset_descriptor().0, &mut 0), "yDesc has not been set");
    }
    assert_eq!((values, mode), ([-1; 5], miopenPoolingAverage));
    assert_eq!(output_lengths(flat.0, &[1, 1, 4, 4]), [1, 1, 2, 2]);
}

#[test]
fn bad_calls_are_refused_and_write_nothing() {
    let (handle, max) = (handle(), pooling(miopenPoolingMax, &[2, 2], &[0, 0], &[2, 2]));
    let (x_desc, y_desc) = (describe_floats(&[1, 2, 16, 16]), describe_floats(&[1, 2, 8, 8]));
    let [x, y, indices, short] = [512, 128, 32, 31].map(|length| upload(&vec![7.0; length]));
    let good = Arguments {
        handle: handle.0,
        pooling: max.0,
        x_desc: x_desc.0,
        x: memory(&x),
        y_desc: y_desc.0,
        y: memory(&y),
        indices: memory(&indices),
    };
    let refused_both_ways = |bad: Arguments, words| {
        [Arguments::forward, Arguments::backward].into_iter().for_each(|call| refused(call(bad), words))
    };
    refused_both_ways(Arguments { handle: null_mut(), ..good }, "handle is null");
    refused_both_ways(Arguments { pooling: unset().0, ..good }, "poolDesc has not been set");
    refused_both_ways(
        Arguments { pooling: pooling(miopenPoolingMax, &[1; 3], &[0; 3], &[1; 3]).0, ..good },
        "ranks [4, 4]",
    );
    refused_both_ways(Arguments { x_desc: null_mut(), ..good }, "xDesc is null");
    refused_both_ways(Arguments { y_desc: describe_floats(&[2, 1, 8, 8]).0, ..good }, "batch and channels");
    refused_both_ways(
        Arguments { y_desc: describe(&Tensor::packed(DataType::F16, &[1, 2, 8, 8]).unwrap()).0, ..good },
        "f32 and f16",
    );
    refused_both_ways(Arguments { x: null_mut(), ..good }, "x is null");
    refused_both_ways(Arguments { y: memory(&short), ..good }, "y holds 124 bytes");
    refused_both_ways(Arguments { y: good.x, ..good }, "the same buffer");
    refused_both_ways(Arguments { indices: null_mut(), ..good }, "workSpace is null");
    refused_both_ways(Arguments { indices: good.y, ..good }, "the same buffer");
    refused_both_ways(Arguments { indices: memory(&short), ..good }, "workSpace holds 124 bytes");
    let overlapping = describe(&Tensor::new(DataType::F32, &[1, 2, 8, 8], &[1; 4]).unwrap());
    refused(Arguments { y_desc: overlapping.0, ..good }.forward(), "overlap");
    let Arguments { handle, pooling, x_desc, y_desc, .. } = good;
    let mismatched = unsafe {
        miopenPoolingBackward(
            handle,
            pooling,
            null(),
            y_desc,
            null(),
            y_desc,
            good.y,
            y_desc,
            null(),
            null(),
            x_desc,
            good.x,
            good.indices,
        )
    };
    refused(mismatched, "but dx has");
    ok(unsafe { miopenSetPoolingWorkSpaceIndexMode(max.0, given(miopenPoolingWorkspaceIndexImage)) });
    refused_both_ways(good, "cannot count 256 cells");
    assert!([x, y, indices, short].iter().flat_map(download).all(|value| value == 7.0));
}
