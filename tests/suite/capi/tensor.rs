//! Tensor descriptors through the exports.

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use MIOpen::capi::miopenDataType_t::*;
use MIOpen::capi::miopenTensorLayout_t::*;
use MIOpen::capi::*;

use crate::api::*;

/// The type, lengths, strides and bytes.
fn read(descriptor: miopenTensorDescriptor_t) -> (miopenDataType_t, Vec<c_int>, Vec<c_int>, usize) {
    unsafe {
        let rank = result(|out| miopenGetTensorDescriptorSize(descriptor, out)) as usize;
        let (mut lengths, mut strides) = (vec![0; rank], vec![0; rank]);
        let data_type =
            result(|out| miopenGetTensorDescriptor(descriptor, out, lengths.as_mut_ptr(), strides.as_mut_ptr()));
        (data_type, lengths, strides, result(|out| miopenGetTensorNumBytes(descriptor, out)))
    }
}

#[test]
fn descriptors_read_back_as_they_were_set() {
    let descriptor = unset_descriptor();
    assert_eq!(read(descriptor.0), (miopenFloat, vec![], vec![], 4));
    unsafe {
        ok(miopenSet4dTensorDescriptor(descriptor.0, given(miopenInt8x4), 2, 4, 5, 3));
        assert_eq!(read(descriptor.0), (miopenInt8x4, vec![2, 4, 5, 3], vec![60, 15, 3, 1], 120));
        ok(miopenSetTensorDescriptor(descriptor.0, given(miopenDouble), 6, [2, 1, 3, 1, 1, 2].as_ptr(), null()));
        assert_eq!(read(descriptor.0), (miopenDouble, vec![2, 1, 3, 1, 1, 2], vec![6, 6, 2, 2, 2, 1], 96));
        ok(miopenSet4dTensorDescriptorEx(descriptor.0, given(miopenHalf), 2, 3, 4, 5, 100, 30, 7, 1));
        assert_eq!(read(descriptor.0).3, 2 * (1 + 100 + 60 + 21 + 4));
        let mut values = [0; 8];
        let [n, c, h, w, ns, cs, hs, ws] = values.each_mut().map(std::ptr::from_mut);
        let data_type = result(|out| miopenGet4dTensorDescriptor(descriptor.0, out, n, c, h, w, ns, cs, hs, ws));
        assert_eq!((data_type, values), (miopenHalf, [2, 3, 4, 5, 100, 30, 7, 1]));
        ok(miopenGetTensorDescriptor(descriptor.0, null_mut(), null_mut(), null_mut()));
    }
}

#[test]
fn layouts_decide_the_strides() {
    let cases: [(_, &[c_int], &[c_int], &[c_int]); 9] = [
        (miopenTensorNCHW, &[2, 8, 3, 5], &[2, 8, 3, 5], &[120, 15, 5, 1]),
        (miopenTensorNHWC, &[2, 8, 3, 5], &[2, 8, 3, 5], &[120, 1, 40, 8]),
        (miopenTensorCHWN, &[2, 8, 3, 5], &[2, 8, 3, 5], &[1, 30, 10, 2]),
        (miopenTensorNCHWc4, &[2, 8, 3, 5], &[2, 2, 3, 5], &[120, 60, 20, 4]),
        (miopenTensorNCHWc8, &[2, 8, 3, 5], &[2, 1, 3, 5], &[120, 120, 40, 8]),
        (miopenTensorCHWNc4, &[2, 8, 3, 5], &[2, 3, 5, 2], &[120, 40, 8, 4]),
        (miopenTensorCHWNc8, &[2, 8, 3, 5], &[1, 3, 5, 2], &[240, 80, 16, 8]),
        (miopenTensorNCDHW, &[2, 4, 2, 3, 5], &[2, 4, 2, 3, 5], &[120, 30, 15, 5, 1]),
        (miopenTensorNDHWC, &[2, 4, 2, 3, 5], &[2, 4, 2, 3, 5], &[120, 1, 60, 20, 4]),
    ];
    let descriptor = unset_descriptor();
    for (layout, lengths, reported, strides) in cases {
        let (half, rank) = (given(miopenHalf), lengths.len() as c_int);
        ok(unsafe { miopenSetNdTensorDescriptorWithLayout(descriptor.0, half, given(layout), lengths.as_ptr(), rank) });
        assert_eq!(read(descriptor.0), (miopenHalf, reported.into(), strides.into(), 480), "{layout:?}");
    }
}

#[test]
fn sizes_pass_two_to_the_31() {
    assert_eq!(read(describe_floats(&[5, 24, 4903, 5078]).0).3, 11_950_768_320);
    let (descriptor, mut values) = (unset_descriptor(), [0; 4]);
    unsafe {
        ok(miopenSet4dTensorDescriptor(descriptor.0, given(miopenFloat), 2, 4096, 1024, 1024));
        refused(miopenGetTensorDescriptor(descriptor.0, null_mut(), null_mut(), values.as_mut_ptr()), "do not fit");
        ok(miopenGetTensorDescriptor(descriptor.0, null_mut(), values.as_mut_ptr(), null_mut()));
    }
    assert_eq!(values, [2, 4096, 1024, 1024]);
}

#[test]
fn bad_arguments_leave_a_descriptor_as_it_was() {
    let owned = describe_floats(&[2, 3, 4]);
    let (descriptor, before, float, max) = (owned.0, read(owned.0), given(miopenFloat), c_int::MAX);
    unsafe {
        refused(miopenCreateTensorDescriptor(null_mut()), "miopenCreateTensorDescriptor: tensorDesc is null");
        refused(miopenSet4dTensorDescriptor(null_mut(), float, 1, 1, 1, 1), "tensorDesc is null");
        for bad in [-1, 7, 99, c_int::MIN] {
            refused(miopenSet4dTensorDescriptor(descriptor, raw_enum(bad), 1, 1, 1, 1), &format!("dataType is {bad}"));
        }
        for bad in [0, -1] {
            refused(miopenSet4dTensorDescriptor(descriptor, float, 1, bad, 1, 1), "at least 1");
            refused(miopenSet4dTensorDescriptorEx(descriptor, float, 1, 1, 1, 1, 1, 1, bad, 1), "hStride");
            refused(miopenSetTensorDescriptor(descriptor, float, 2, [1, bad].as_ptr(), null()), "dimsA");
            refused(miopenSetTensorDescriptor(descriptor, float, 1, &1, &bad), "stridesA");
        }
        for (rank, lengths) in [(0, &raw const max), (-1, &max), (max, &max), (1, null())] {
            assert_eq!(miopenSetTensorDescriptor(descriptor, float, rank, lengths, null()), miopenStatusInvalidValue);
            let status = miopenSetNdTensorDescriptorWithLayout(descriptor, float, raw_enum(0), lengths, rank);
            assert_eq!(status, miopenStatusInvalidValue);
        }
        refused(miopenSet4dTensorDescriptor(descriptor, float, max, max, max, max), "exceed the limit");
        let with_layout = |layout, rank| {
            miopenSetNdTensorDescriptorWithLayout(descriptor, float, layout, [1, 6, 1, 1].as_ptr(), rank)
        };
        refused(with_layout(raw_enum(9), 4), "tensorLayout is 9");
        refused(with_layout(given(miopenTensorNCHWc4), 4), "blocks of 4");
        refused(with_layout(given(miopenTensorCHWNc8), 1), "blocks of 8");
        refused(with_layout(given(miopenTensorNHWC), 1), "no channel axis");

        let (mut data_type, mut value) = (miopenHalf, -7);
        let (t, v) = (&raw mut data_type, &raw mut value);
        refused(miopenGet4dTensorDescriptor(descriptor, t, v, v, v, v, v, v, v, v), "rank 3");
        refused(miopenGet4dTensorDescriptor(describe_floats(&[1; 4]).0, t, v, v, v, v, v, v, v, null_mut()), "wStride");
        refused(miopenGetTensorDescriptor(null_mut(), t, v, v), "tensorDesc is null");
        refused(miopenGetTensorDescriptorSize(descriptor, null_mut()), "size is null");
        refused(miopenGetTensorNumBytes(descriptor, null_mut()), "numBytes is null");
        assert_eq!((data_type, value), (miopenHalf, -7));
        ok(miopenDestroyTensorDescriptor(null_mut()));
    }
    assert_eq!(read(descriptor), before);
}
