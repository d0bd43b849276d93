//! Convolution descriptors and output lengths.

use std::ffi::c_int;
use std::ptr::{from_mut, null, null_mut};

use MIOpen::capi::miopenConvolutionFindMode_t::*;
use MIOpen::capi::miopenConvolutionMode_t::*;
use MIOpen::capi::*;

use super::conv_call::{Shape, unset_convolution};
use crate::api::*;

fn read_2d(descriptor: miopenConvolutionDescriptor_t) -> (miopenConvolutionMode_t, [c_int; 6]) {
    let mut values = [-1; 6];
    let [a, b, c, d, e, f] = values.each_mut().map(from_mut);
    (result(|mode| unsafe { miopenGetConvolutionDescriptor(descriptor, mode, a, b, c, d, e, f) }), values)
}

fn attributes(descriptor: miopenConvolutionDescriptor_t) -> [c_int; 2] {
    [0, 1].map(|id| result(|out| unsafe { miopenGetConvolutionAttribute(descriptor, raw_enum(id), out) }))
}

#[test]
fn descriptors_read_back_and_init_resets_them() {
    let owned = unset_convolution();
    let descriptor = owned.0;
    assert_eq!((read_2d(descriptor), attributes(descriptor)), ((miopenConvolution, [0, 0, 1, 1, 1, 1]), [-1, 0]));
    unsafe {
        let find_mode = || result(|out| miopenGetConvolutionFindMode(descriptor, out));
        let default_mode = find_mode();
        ok(miopenSetConvolutionAttribute(descriptor, raw_enum(0), 0));
        ok(miopenSetConvolutionAttribute(descriptor, raw_enum(1), 1));
        ok(miopenSetConvolutionFindMode(descriptor, given(miopenConvolutionFindModeFast)));
        assert_eq!(
            (attributes(descriptor), result(|out| miopenHiddenGetConvolutionFindMode(descriptor, out))),
            ([0, 1], 2)
        );
        ok(miopenHiddenSetConvolutionFindMode(descriptor, 1));
        assert_eq!(find_mode(), miopenConvolutionFindModeNormal);

        for (mode, read) in [
            (miopenGroupConv, miopenConvolution),
            (miopenDepthwise, miopenConvolution),
            (miopenTranspose, miopenTranspose),
        ] {
            ok(miopenInitConvolutionDescriptor(descriptor, given(mode), 1, 2, 3, 4, 5, 6));
            assert_eq!(read_2d(descriptor), (read, [1, 2, 3, 4, 5, 6]));
        }
        assert_eq!((attributes(descriptor), find_mode()), ([-1, 0], default_mode));

        let lists = [[0, 1, 2], [3, 4, 5], [6, 7, 8]];
        let [pads, strides, dilations] = lists.each_ref().map(|list| list.as_ptr());
        ok(miopenInitConvolutionNdDescriptor(descriptor, 3, pads, strides, dilations, given(miopenConvolution)));
        assert_eq!(result(|out| miopenGetConvolutionSpatialDim(descriptor, out)), 3);
        let mut read = [[-1; 3]; 3];
        let [pads, strides, dilations] = read.each_mut().map(|list| list.as_mut_ptr());
        let axes =
            result(|out| miopenGetConvolutionNdDescriptor(descriptor, 2, out, pads, strides, dilations, null_mut()));
        assert_eq!((axes, read), (3, [[0, 1, -1], [3, 4, -1], [6, 7, -1]]));
    }
}

#[test]
fn output_lengths_follow_the_formulas() {
    let shape = |transposed, groups, axes: &[_], x: &[u64], w: &[u64]| Shape {
        transposed,
        groups,
        axes: axes.into(),
        x: x.into(),
        w: w.into(),
    };
    let plain = shape(false, 2, &[[1, 2, 1, 0], [0, 3, 2, 0]], &[5, 6, 10, 20], &[4, 3, 3, 4]);
    assert_eq!(plain.y(), [5, 4, 5, 5]);
    let transposed = shape(true, 2, &[[0, 1, 1, 0], [1, 2, 1, 1], [2, 3, 2, 2]], &[5, 6, 2, 10, 20], &[6, 4, 2, 3, 4]);
    assert_eq!(transposed.y(), [5, 8, 3, 20, 62]);
    assert_eq!(Shape::simple([1, 1, 2, 2], [1, 1, 5, 5], 0).y(), [1; 4]);
    assert_eq!(Shape { transposed: true, ..Shape::simple([1, 1, 2, 2], [1, 1, 1, 1], 4) }.y(), [1; 4]);

    let (descriptor, x, w) = (plain.descriptor(), describe_floats(&plain.x), describe_floats(&plain.w));
    let mut lengths = [0; 4];
    let [n, c, h, width] = lengths.each_mut().map(from_mut);
    ok(unsafe { miopenGetConvolutionForwardOutputDim(descriptor.0, x.0, w.0, n, c, h, width) });
    assert_eq!(lengths, [5, 4, 5, 5]);
}

#[test]
fn impossible_outputs_are_refused() {
    let (base, mut lengths) = (Shape::simple([1, 4, 8, 8], [4, 4, 3, 3], 0), [-7; 5]);
    let cases = [
        (Shape { groups: 2, ..base.clone() }, "group count of 2"),
        (Shape { w: vec![4, 3, 3, 3], ..base.clone() }, "do not agree"),
        (Shape { x: vec![1, 4, 8], ..base.clone() }, "rank 4"),
        (Shape { transposed: true, axes: vec![[0, 2, 1, 2]; 2], ..base.clone() }, "less than the stride"),
        (Shape { transposed: true, axes: vec![[0, c_int::MAX, 1, 0]; 2], ..base.clone() }, "do not fit in an int"),
    ];
    let out = lengths.as_mut_ptr();
    for (shape, words) in cases {
        let (descriptor, x, w) = (shape.descriptor(), describe_floats(&shape.x), describe_floats(&shape.w));
        refused(unsafe { miopenGetConvolutionNdForwardOutputDim(descriptor.0, x.0, w.0, out, out) }, words);
        refused(unsafe { miopenGetConvolutionForwardOutputDim(descriptor.0, x.0, w.0, out, out, out, out) }, words);
    }
    let (descriptor, x) = (base.descriptor(), describe_floats(&base.x));
    unsafe {
        refused(miopenGetConvolutionForwardOutputDim(descriptor.0, x.0, null_mut(), out, out, out, out), "filterDesc");
        refused(miopenGetConvolutionForwardOutputDim(descriptor.0, x.0, x.0, out, out, out, null_mut()), "w is null");
        refused(miopenGetConvolutionNdForwardOutputDim(descriptor.0, x.0, x.0, null_mut(), out), "nDim is null");
        refused(miopenGetConvolutionNdForwardOutputDim(null_mut(), x.0, x.0, out, out), "convDesc is null");
    }
    assert_eq!(lengths, [-7; 5]);
}

#[test]
fn bad_arguments_leave_a_convolution_descriptor_as_it_was() {
    let (owned, deep) =
        (unset_convolution(), Shape { axes: vec![[0, 1, 1, 0]; 3], ..super::conv::small() }.descriptor());
    let (descriptor, before, mode, mut value) = (owned.0, read_2d(owned.0), given(miopenConvolution), -7);
    let (ones, out) = ([1; 3].as_ptr(), &raw mut value);
    unsafe {
        refused(miopenCreateConvolutionDescriptor(null_mut()), "convDesc is null");
        refused(miopenInitConvolutionDescriptor(null_mut(), mode, 0, 0, 1, 1, 1, 1), "convDesc is null");
        refused(miopenInitConvolutionDescriptor(descriptor, raw_enum(4), 1, 1, 1, 1, 1, 1), "c_mode is 4");
        refused(miopenInitConvolutionDescriptor(descriptor, mode, 1, -1, 1, 1, 1, 1), "pad_w is [1, -1]");
        refused(miopenInitConvolutionDescriptor(descriptor, mode, 1, 1, 0, 1, 1, 1), "stride_w is [0, 1]");
        refused(miopenInitConvolutionDescriptor(descriptor, mode, 1, 1, 1, 1, 1, 0), "dilation_w is [1, 0]");
        for axes in [-1, 0, 1, 4] {
            refused(miopenInitConvolutionNdDescriptor(descriptor, axes, ones, ones, ones, mode), "spatialDim");
        }
        refused(miopenInitConvolutionNdDescriptor(descriptor, 2, ones, null(), ones, mode), "strideA is null");
        refused(miopenSetConvolutionGroupCount(descriptor, 0), "groupCount is 0");
        refused(miopenSetTransposeConvOutputPadding(descriptor, 0, -1), "adj_w");
        refused(miopenSetTransposeConvOutputPadding(deep.0, 0, 0), "3 spatial axes, not 2");
        refused(miopenSetTransposeConvNdOutputPadding(descriptor, 3, ones), "2 spatial axes, not 3");
        refused(miopenSetTransposeConvNdOutputPadding(descriptor, 2, null()), "adjA is null");
        for (attribute, bad) in [(0, -2), (0, 2), (1, -1), (1, 2), (2, 0)] {
            assert_eq!(miopenSetConvolutionAttribute(descriptor, raw_enum(attribute), bad), miopenStatusBadParm);
        }
        refused(miopenGetConvolutionAttribute(descriptor, raw_enum(2), out), "attr is 2");
        refused(miopenSetConvolutionFindMode(descriptor, raw_enum(0)), "findMode is 0");
        refused(miopenHiddenSetConvolutionFindMode(descriptor, 6), "findMode is 6");
        refused(miopenGetConvolutionFindMode(descriptor, null_mut()), "findMode is null");
        refused(miopenHiddenGetConvolutionFindMode(null_mut(), out), "convDesc is null");
        refused(miopenGetConvolutionSpatialDim(null_mut(), out), "convDesc is null");
        refused(miopenGetConvolutionDescriptor(deep.0, out.cast(), out, out, out, out, out, out), "not 2");
        refused(miopenGetConvolutionNdDescriptor(descriptor, 3, out, out, out, out, null_mut()), "requestedSpatialDim");
        refused(miopenGetConvolutionNdDescriptor(descriptor, 1, out, out, out, null_mut(), null_mut()), "dilationA");
        ok(miopenDestroyConvolutionDescriptor(null_mut()));
    }
    assert_eq!((read_2d(descriptor), attributes(descriptor), value), (before, [-1, 0], -7));
}
