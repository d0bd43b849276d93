//! The layers through the C API: that each argument reaches its place, and that bad ones change nothing.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use MIOpen::capi::miopenActivationMode_t::*;
use MIOpen::capi::miopenBatchNormMode_t::*;
use MIOpen::capi::*;
use MIOpen::runtime::Buffer;
use MIOpen::tensor::{DataType, Tensor};

use crate::api::*;
use crate::common::queue;

#[track_caller]
pub fn assert_near(buffer: &Buffer, expected: &[f32]) {
    let got = download(buffer);
    let is_near = got.len() == expected.len() && got.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(is_near, "{got:?} is not {expected:?}");
}

pub fn activation(mode: miopenActivationMode_t, a: f64) -> Owned<miopenActivationDescriptor> {
    let owned = Owned::new(|out| unsafe { miopenCreateActivationDescriptor(out) }, miopenDestroyActivationDescriptor);
    ok(unsafe { miopenSetActivationDescriptor(owned.0, given(mode), a, 2.0, 3.0) });
    owned
}

#[test]
fn tensor_operations_and_biases() {
    let (handle, full, bias) = (handle(), describe_floats(&[2, 2, 1, 2]), describe_floats(&[1, 2, 1, 1]));
    let (y, b) = (upload(&[f32::NAN; 8]), upload(&[10.0, 20.0]));
    let (h, [ym, bm]) = (handle.0, [&y, &b].map(memory));
    unsafe {
        ok(miopenSetTensor(h, full.0, ym, scalar(&3.0)));
        ok(miopenScaleTensor(h, full.0, ym, scalar(&0.5)));
        ok(miopenConvolutionForwardBias(h, scalar(&2.0), bias.0, bm, scalar(&-2.0), full.0, ym));
        assert_near(&y, &[20.0, 20.0, 40.0, 40.0].repeat(2));
        let add = given(miopenTensorOp_t::miopenTensorOpAdd);
        ok(miopenOpTensor(h, add, scalar(&0.5), full.0, ym, scalar(&3.0), bias.0, bm, scalar(&1.0), full.0, ym));
        assert_near(&y, &[60.0, 60.0, 120.0, 120.0].repeat(2));
        ok(miopenConvolutionBackwardBias(h, null(), full.0, ym, scalar(&1.0), bias.0, bm));

        let (wide, half) =
            (describe_floats(&[1, 3, 1, 1]), describe(&Tensor::packed(DataType::F16, &[1, 2, 1, 1]).unwrap()));
        let overlapping = describe(&Tensor::new(DataType::F32, &[2, 2], &[1, 1]).unwrap());
        refused(miopenConvolutionForwardBias(h, null(), wide.0, ym, null(), full.0, ym), "do not broadcast");
        refused(miopenConvolutionForwardBias(h, null(), half.0, bm, null(), full.0, ym), "is f16");
        refused(miopenConvolutionBackwardBias(h, null(), full.0, ym, null(), wide.0, bm), "channels must agree");
        refused(
            miopenOpTensor(h, raw_enum(4), null(), full.0, ym, null(), bias.0, bm, null(), full.0, ym),
            "tensorOp is 4",
        );
        let last = describe(&Tensor::channels_last(DataType::F32, &[2, 2, 1, 2]).unwrap());
        refused(miopenTransformTensor(h, null(), full.0, ym, null(), last.0, ym), "laid out differently");
        refused(miopenSetTensor(h, full.0, bm, scalar(&0.0)), "holds 8 bytes");
        refused(miopenSetTensor(h, full.0, ym, null()), "alpha is null");
        refused(miopenScaleTensor(h, overlapping.0, ym, scalar(&0.0)), "overlap");
        refused(miopenTransformTensor(h, null(), full.0, ym, null(), bias.0, bm), "lengths");
    }
    assert_near(&b, &[250.0, 500.0]);
}

#[test]
fn int8_channels_are_padded_and_interleaved() {
    let (handle, plain, blocked) =
        (handle(), describe(&Tensor::packed(DataType::I8, &[1, 3, 1, 2]).unwrap()), unset_descriptor());
    let [x, y] = [&[1, 2, 3, 4, 5, 6][..], &[9; 8]].map(|bytes| Buffer::with_contents(queue(), bytes).unwrap());
    unsafe {
        ok(miopenSet4dTensorDescriptor(blocked.0, given(miopenDataType_t::miopenInt8x4), 1, 4, 1, 2));
        ok(miopenTransformTensor(handle.0, scalar(&2.0), plain.0, memory(&x), null(), blocked.0, memory(&y)));
        ok(miopenTransformTensor(handle.0, null(), blocked.0, memory(&y), scalar(&1.0), plain.0, memory(&x)));
    }
    assert_eq!(y.read(queue()).unwrap(), [2, 6, 10, 0, 4, 8, 12, 0]);
    assert_eq!(x.read(queue()).unwrap(), [3, 6, 9, 12, 15, 18]);
}

#[test]
fn activation_calls() {
    let (handle, relu, shape, flat) =
        (handle(), activation(miopenActivationCLIPPEDRELU, 6.0), describe_floats(&[1, 3, 1, 1]), describe_floats(&[3]));
    let (x, y, dy) = (upload(&[-1.0, 2.0, 7.0]), upload(&[f32::NAN; 3]), upload(&[4.0, 5.0, 6.0]));
    let (h, d, [xm, ym, dym]) = (handle.0, shape.0, [&x, &y, &dy].map(memory));
    unsafe {
        ok(miopenActivationForward(h, relu.0, null(), flat.0, xm, null(), d, ym));
        ok(miopenActivationBackward(h, relu.0, null(), d, ym, d, dym, d, xm, null(), d, dym));

        refused(miopenSetActivationDescriptor(relu.0, raw_enum(10), 0.0, 0.0, 0.0), "mode is 10");
        refused(miopenActivationForward(h, null_mut(), null(), d, xm, null(), d, ym), "activDesc is null");
        refused(
            miopenActivationForward(h, relu.0, null(), describe_floats(&[2]).0, xm, null(), d, ym),
            "x has lengths",
        );
        refused(miopenActivationBackward(h, relu.0, null(), d, ym, d, dym, d, null(), null(), d, dym), "x is null");
        let [mut a, mut b, mut g] = [0.0; 3];
        let mode = result(|mode| miopenGetActivationDescriptor(relu.0, mode, &mut a, &mut b, &mut g));
        assert_eq!((mode, a, b, g), (miopenActivationCLIPPEDRELU, 6.0, 2.0, 3.0));
    }
    assert_near(&y, &[0.0, 2.0, 6.0]);
    assert_near(&dy, &[0.0, 5.0, 0.0]);
}

#[test]
fn softmax_calls() {
    let (handle, shape) = (handle(), describe_floats(&[1, 2, 1, 2]));
    let (x, y, dy) = (upload(&[0.0, 0.0, 3_f32.ln(), 0.0]), upload(&[f32::NAN; 4]), upload(&[1.0, 1.0, 0.0, 1.0]));
    let (h, d, [xm, ym, dym]) = (handle.0, shape.0, [&x, &y, &dy].map(memory));
    let log = given(miopenSoftmaxAlgorithm_t::MIOPEN_SOFTMAX_LOG);
    let instance = given(miopenSoftmaxMode_t::MIOPEN_SOFTMAX_MODE_INSTANCE);
    unsafe {
        ok(miopenSoftmaxForward(h, null(), d, xm, null(), d, ym));
        ok(miopenSoftmaxBackward(h, null(), d, ym, d, dym, null(), d, dym));
        ok(miopenSoftmaxForward_V2(h, null(), d, xm, null(), d, xm, log, instance));
        refused(miopenSoftmaxForward_V2(h, null(), d, xm, null(), d, ym, log, raw_enum(2)), "mode is 2");
        refused(miopenSoftmaxForward(h, null(), describe_floats(&[1, 4, 1, 1]).0, xm, null(), d, ym), "x has lengths");
        assert_near(&y, &[0.25, 0.5, 0.75, 0.5]);
        assert_near(&dy, &[0.1875, 0.0, -0.1875, 0.0]);
        ok(miopenSoftmaxBackward_V2(h, null(), d, xm, d, ym, null(), d, ym, log, instance));
    }
    assert_near(&x, &[1.0, 1.0, 3.0, 1.0].map(|share: f32| (share / 6.0).ln()));
    assert_near(&y, &[0.25 - 1.0 / 3.0, 0.5 - 1.0 / 3.0, -0.25, 0.5 - 1.0 / 3.0]);
}

#[test]
fn lrn_calls() {
    let (handle, shape) = (handle(), describe_floats(&[1, 2, 1, 1]));
    let lrn = Owned::new(|out| unsafe { miopenCreateLRNDescriptor(out) }, miopenDestroyLRNDescriptor);
    let [x, y, s, dy, dx] = [[1.0, 2.0], [f32::NAN; 2], [f32::NAN; 2], [1.0, 0.0], [f32::NAN; 2]].map(|it| upload(&it));
    let (h, d, [xm, ym, sm, dym, dxm]) = (handle.0, shape.0, [&x, &y, &s, &dy, &dx].map(memory));
    unsafe {
        let forward = |y, s| miopenLRNForward(h, lrn.0, null(), d, xm, null(), d, y, true, s);
        refused(forward(ym, sm), "window is empty");
        ok(miopenSetLRNDescriptor(lrn.0, given(miopenLRNMode_t::miopenLRNCrossChannel), 2, 2.0, 1.0, 3.0));
        assert_eq!(result(|size| miopenLRNGetWorkSpaceSize(d, size)), 8);
        refused(forward(xm, sm), "same buffer");
        refused(forward(ym, null_mut()), "workSpace is null");
        ok(forward(ym, sm));
        refused(miopenLRNBackward(h, lrn.0, null(), d, ym, d, dym, d, xm, null(), d, dym, sm), "same buffer");
        ok(miopenLRNBackward(h, lrn.0, null(), d, ym, d, dym, d, xm, null(), d, dxm, sm));
        let (mut size, [mut alpha, mut beta, mut k]) = (0, [0.0; 3]);
        let mode = result(|mode| miopenGetLRNDescriptor(lrn.0, mode, &mut size, &mut alpha, &mut beta, &mut k));
        assert_eq!((mode, size, alpha, beta, k), (miopenLRNMode_t::miopenLRNCrossChannel, 2, 2.0, 1.0, 3.0));
    }
    // y0 = x0 / (3 + x0^2 + x1^2), and y1 = x1 / (3 + x1^2).
    assert_near(&y, &[1.0 / 8.0, 2.0 / 7.0]);
    assert_near(&dx, &[6.0 / 64.0, -4.0 / 64.0]);
}

#[test]
fn batch_norm_calls() {
    let (handle, shape, parameters) = (handle(), describe_floats(&[2, 1, 1, 1]), unset_descriptor());
    let [x, y, dy] = [[1.0, 7.0], [f32::NAN; 2], [1.0, 3.0]].map(|values| upload(&values));
    let numbers = [10.0, 1.0, 2.0, 2.0, f32::NAN, f32::NAN, 100.0, 200.0].map(|value| upload(&[value]));
    let [scale, bias, mean, variance, saved_mean, saved_inverse, dscale, dbias] = numbers.each_ref().map(memory);
    let (h, d, p, [xm, ym, dym]) = (handle.0, shape.0, parameters.0, [&x, &y, &dy].map(memory));
    let (mode, none) = (given(miopenBNSpatial), null_mut::<c_void>());
    unsafe {
        ok(miopenDeriveBNTensorDescriptor(p, d, mode));
        let train = |p, scale| {
            miopenBatchNormalizationForwardTraining(
                h,
                mode,
                none,
                none,
                d,
                xm,
                d,
                ym,
                p,
                scale,
                bias,
                0.25,
                mean,
                variance,
                16.0,
                saved_mean,
                saved_inverse,
            )
        };
        refused(train(d, scale), "the scale has lengths [2, 1, 1, 1]");
        refused(train(p, none), "bnScale is null");
        refused(miopenDeriveBNTensorDescriptor(p, d, raw_enum(2)), "bn_mode is 2");
        ok(train(p, scale));
        assert_near(&y, &[-5.0, 7.0]);

        let infer = |mean| {
            miopenBatchNormalizationForwardInference(
                h, mode, none, none, d, xm, d, ym, p, scale, bias, mean, variance, 3.0,
            )
        };
        ok(infer(mean));
        assert_near(&y, &[-4.0, 16.0]);
        ok(infer(none));
        assert_near(&y, &[1.0 - 75_f32.sqrt(), 1.0 + 75_f32.sqrt()]);

        for saved in [saved_mean, none] {
            ok(miopenBatchNormalizationBackward(
                h,
                mode,
                none,
                none,
                scalar(&5.0),
                scalar(&1.0),
                d,
                xm,
                d,
                dym,
                d,
                ym,
                p,
                scale,
                dscale,
                dbias,
                16.0,
                saved,
                saved_inverse,
            ));
            assert_near(&y, &[-1.28, 1.28]);
        }
    }
    for (buffer, expected) in numbers.iter().zip([10.0, 1.0, 2.5, 6.0, 4.0, 0.2, 112.0, 240.0]) {
        assert_near(buffer, &[expected]);
    }
}
