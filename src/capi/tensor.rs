//! Tensor descriptors.

use std::ffi::c_int;
use std::fmt;
use std::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;

use super::argument::{Argument, all_at_least, as_ints, set_each};
use super::{guard, miopenStatus_t};
use crate::error::{Error, Result};
use crate::require;
use crate::tensor::{DataType, Dims, Tensor, joined};

versioned!(
    miopenCreateTensorDescriptor,
    miopenSet4dTensorDescriptor,
    miopenSet4dTensorDescriptorEx,
    miopenSetTensorDescriptor,
    miopenSetNdTensorDescriptorWithLayout,
    miopenGet4dTensorDescriptor,
    miopenGetTensorDescriptorSize,
    miopenGetTensorDescriptor,
    miopenGetTensorNumBytes,
    miopenDestroyTensorDescriptor,
);

/// Far above any use. A larger rank is a stray value, and reading that many lengths would crash.
const MAX_RANK: c_int = 64;

/// The type of a tensor's elements.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenDataType_t {
    miopenHalf = 0,
    miopenFloat = 1,
    miopenInt32 = 2,
    miopenInt8 = 3,
    /// int8 with each four channels side by side in memory. Lengths and strides are those of plain int8.
    miopenInt8x4 = 4,
    miopenBFloat16 = 5,
    miopenDouble = 6,
}

impl From<miopenDataType_t> for DataType {
    fn from(data_type: miopenDataType_t) -> Self {
        use miopenDataType_t::*;
        match data_type {
            miopenHalf => Self::F16,
            miopenFloat => Self::F32,
            miopenInt32 => Self::I32,
            miopenInt8 | miopenInt8x4 => Self::I8,
            miopenBFloat16 => Self::Bf16,
            miopenDouble => Self::F64,
        }
    }
}

/// The order of a packed tensor's axes in memory, outermost first. `c4` and `c8` are blocks of so many channels.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenTensorLayout_t {
    miopenTensorNCHW = 0,
    miopenTensorNHWC = 1,
    miopenTensorCHWN = 2,
    miopenTensorNCHWc4 = 3,
    miopenTensorNCHWc8 = 4,
    miopenTensorCHWNc4 = 5,
    miopenTensorCHWNc8 = 6,
    miopenTensorNCDHW = 7,
    miopenTensorNDHWC = 8,
}

#[derive(Clone, PartialEq)]
pub struct miopenTensorDescriptor {
    data_type: miopenDataType_t,
    /// The lengths and strides that the getters give. Of rank 0 until the descriptor is set.
    reported: Tensor,
    /// With the elements as [`blocked`](Self::blocked) gives them.
    vector_layout: Option<(miopenTensorLayout_t, Tensor)>,
}

/// The type, lengths and strides of a tensor. Lengths are in N, C, [D,] H, W order whatever the layout.
pub type miopenTensorDescriptor_t = *mut miopenTensorDescriptor;

impl miopenTensorDescriptor {
    /// Null strides mean row-major.
    pub fn strided(data_type: miopenDataType_t, lengths: &[u64], strides: Option<&[u64]>) -> Result<Self> {
        let reported = match strides {
            Some(strides) => Tensor::new(data_type.into(), lengths, strides),
            None => Tensor::packed(data_type.into(), lengths),
        };
        Ok(Self { data_type, reported: reported?, vector_layout: None })
    }

    pub fn with_layout(data_type: miopenDataType_t, layout: miopenTensorLayout_t, lengths: &[u64]) -> Result<Self> {
        use miopenTensorLayout_t::*;
        let rank = lengths.len();
        let batch_last = Vec::from_iter((1..rank).chain([0]));
        let (lanes, order) = match layout {
            miopenTensorNCHW | miopenTensorNCDHW => return Self::strided(data_type, lengths, None),
            miopenTensorNHWC | miopenTensorNDHWC => {
                let laid = Tensor::channels_last(data_type.into(), lengths)?;
                return Self::strided(data_type, lengths, Some(laid.strides()));
            }
            miopenTensorCHWN => {
                let laid = Tensor::packed_in_order(data_type.into(), lengths, &batch_last)?;
                return Self::strided(data_type, lengths, Some(laid.strides()));
            }
            miopenTensorNCHWc4 => (4, Vec::from_iter(0..rank)),
            miopenTensorNCHWc8 => (8, Vec::from_iter(0..rank)),
            miopenTensorCHWNc4 => (4, batch_last),
            miopenTensorCHWNc8 => (8, batch_last),
        };
        let blocked = in_blocks(data_type.into(), lengths, lanes, &order)?;
        // Upstream reports the axes in memory order, and leaves the lanes out.
        let listed = |values: &[u64]| Dims::from_iter(order.iter().map(|&axis| values[past_lanes(axis)]));
        let reported = Tensor::new(data_type.into(), &listed(blocked.lengths()), &listed(blocked.strides()))?;
        Ok(Self { data_type, reported, vector_layout: Some((layout, blocked)) })
    }

    pub fn data_type(&self) -> miopenDataType_t {
        self.data_type
    }

    /// The lengths and strides as the getters give them.
    pub fn reported(&self) -> &Tensor {
        &self.reported
    }

    /// The lengths as they were set: N, C, [D,] H, W in every layout.
    pub fn lengths(&self) -> Dims {
        let Some((_, blocked)) = &self.vector_layout else { return self.reported.lengths().into() };
        let mut lengths = Dims::from(blocked.lengths());
        let lanes = lengths.remove(2);
        lengths[1] *= lanes;
        lengths
    }

    /// One of NCHWc4, NCHWc8, CHWNc4 and CHWNc8, or `None`.
    pub fn vector_layout(&self) -> Option<miopenTensorLayout_t> {
        self.vector_layout.as_ref().map(|&(layout, _)| layout)
    }

    /// The channels in a block of a vector layout, or 1.
    pub fn vector_length(&self) -> u64 {
        self.vector_layout.as_ref().map_or(1, |(_, blocked)| blocked.lengths()[2])
    }

    /// For Int8x4 and the vector layouts, the elements as N, C / lanes, lanes, [D,] H, W. Otherwise `None`.
    pub fn blocked(&self) -> Result<Option<Tensor>> {
        if self.data_type != miopenDataType_t::miopenInt8x4 || self.vector_layout.is_some() {
            return Ok(self.vector_layout.as_ref().map(|(_, blocked)| blocked.clone()));
        }
        let lengths = self.reported.lengths();
        let is_row_major = self.reported.has_layout_of(&Tensor::packed(DataType::I8, lengths)?);
        require!(is_row_major, "an Int8x4 tensor must be packed, but has strides {:?}", self.reported.strides())?;
        in_blocks(DataType::I8, lengths, 4, &Vec::from_iter(0..lengths.len())).map(Some)
    }

    pub fn bytes(&self) -> u64 {
        self.vector_layout.as_ref().map_or(&self.reported, |(_, blocked)| blocked).bytes()
    }

    /// Lengths and strides as ints.
    fn listed(&self) -> [Result<Vec<c_int>>; 2] {
        [as_ints("the lengths", self.reported.lengths()), as_ints("the strides", self.reported.strides())]
    }
}

/// Where an axis stands once the lanes are inserted after the channels.
fn past_lanes(axis: usize) -> usize {
    axis + usize::from(axis > 1)
}

/// Splits the channels into blocks of `lanes`, which lie innermost. The other axes lie in `order`.
fn in_blocks(data_type: DataType, lengths: &[u64], lanes: u64, order: &[usize]) -> Result<Tensor> {
    let fills_blocks = lengths.get(1).is_some_and(|channels| channels % lanes == 0);
    require!(fills_blocks, "the channels of {lengths:?} do not make whole blocks of {lanes}")?;
    let split = [&[lengths[0], lengths[1] / lanes, lanes], &lengths[2..]].concat();
    Tensor::packed_in_order(data_type, &split, &Vec::from_iter(order.iter().copied().map(past_lanes).chain([2])))
}

impl fmt::Debug for miopenTensorDescriptor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [lengths, strides] = [self.reported.lengths(), self.reported.strides()].map(joined);
        write!(f, "{:?} {lengths}, strides {strides}", self.data_type)
    }
}

impl Argument<miopenTensorDescriptor_t> {
    /// A descriptor that has been set.
    pub unsafe fn descriptor<'a>(self) -> Result<&'a miopenTensorDescriptor> {
        let descriptor = unsafe { self.get() }?;
        require!(descriptor.reported.rank() > 0, "{} has not been set", self.name)?;
        Ok(descriptor)
    }

    /// What a descriptor describes, for the operations that do not take channels in blocks.
    pub unsafe fn tensor<'a>(self) -> Result<&'a Tensor> {
        let descriptor = unsafe { self.descriptor() }?;
        if descriptor.vector_layout.is_some() || descriptor.data_type == miopenDataType_t::miopenInt8x4 {
            return Err(Error::NotImplemented(format!("{} has its channels in blocks", self.name)));
        }
        Ok(&descriptor.reported)
    }
}

unsafe fn read_lengths(lengths: Argument<*const c_int>, rank: Argument<c_int>) -> Result<Dims> {
    if lengths.value.is_null() {
        return Err(Error::InvalidValue(format!("{} is null", lengths.name)));
    }
    if !(1..=MAX_RANK).contains(&rank.value) {
        return Err(Error::InvalidValue(format!("{} is {}, but must be 1 to {MAX_RANK}", rank.name, rank.value)));
    }
    unsafe { lengths.all_at_least(rank.value as usize, 1) }
}

/// Creates a descriptor of type float and rank 0, to be set before use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateTensorDescriptor(tensorDesc: *mut miopenTensorDescriptor_t) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(tensorDesc).create(miopenTensorDescriptor::strided(miopenDataType_t::miopenFloat, &[], None)?)
    })
}

/// Describes a packed NCHW tensor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSet4dTensorDescriptor(
    tensorDesc: miopenTensorDescriptor_t,
    dataType: MaybeUninit<miopenDataType_t>,
    n: c_int,
    c: c_int,
    h: c_int,
    w: c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let lengths = all_at_least("n, c, h, w", &[n, c, h, w], 1)?;
        *arg!(tensorDesc).get_mut()? = miopenTensorDescriptor::strided(arg!(dataType).read()?, &lengths, None)?;
        Ok(())
    })
}

/// Describes a tensor of rank 4 with any positive strides, counted in elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSet4dTensorDescriptorEx(
    tensorDesc: miopenTensorDescriptor_t,
    dataType: MaybeUninit<miopenDataType_t>,
    n: c_int,
    c: c_int,
    h: c_int,
    w: c_int,
    nStride: c_int,
    cStride: c_int,
    hStride: c_int,
    wStride: c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let lengths = all_at_least("n, c, h, w", &[n, c, h, w], 1)?;
        let strides = all_at_least("nStride, cStride, hStride, wStride", &[nStride, cStride, hStride, wStride], 1)?;
        let described = miopenTensorDescriptor::strided(arg!(dataType).read()?, &lengths, Some(&strides))?;
        arg!(tensorDesc).get_mut().map(|descriptor| *descriptor = described)
    })
}

/// Describes a tensor of rank `nbDims`. Strides count elements; null means packed and row-major.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetTensorDescriptor(
    tensorDesc: miopenTensorDescriptor_t,
    dataType: MaybeUninit<miopenDataType_t>,
    nbDims: c_int,
    dimsA: *const c_int,
    stridesA: *const c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let lengths = read_lengths(arg!(dimsA), arg!(nbDims))?;
        let strides = (!stridesA.is_null()).then(|| arg!(stridesA).all_at_least(lengths.len(), 1)).transpose()?;
        let described = miopenTensorDescriptor::strided(arg!(dataType).read()?, &lengths, strides.as_deref())?;
        arg!(tensorDesc).get_mut().map(|descriptor| *descriptor = described)
    })
}

/// Describes a packed tensor in a named layout. `lens` is in N, C, [D,] H, W order for every layout.
/// Where channels come in blocks, the getters report C / block, and for CHWNc the order C, H, W, N.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetNdTensorDescriptorWithLayout(
    tensorDesc: miopenTensorDescriptor_t,
    dataType: MaybeUninit<miopenDataType_t>,
    tensorLayout: MaybeUninit<miopenTensorLayout_t>,
    lens: *const c_int,
    num_lens: c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let lengths = read_lengths(arg!(lens), arg!(num_lens))?;
        let (data_type, layout) = (arg!(dataType).read()?, arg!(tensorLayout).read()?);
        *arg!(tensorDesc).get_mut()? = miopenTensorDescriptor::with_layout(data_type, layout, &lengths)?;
        Ok(())
    })
}

/// Reads a descriptor of rank 4. No pointer may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGet4dTensorDescriptor(
    tensorDesc: miopenTensorDescriptor_t,
    dataType: *mut miopenDataType_t,
    n: *mut c_int,
    c: *mut c_int,
    h: *mut c_int,
    w: *mut c_int,
    nStride: *mut c_int,
    cStride: *mut c_int,
    hStride: *mut c_int,
    wStride: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (descriptor, data_type) = (arg!(tensorDesc).get()?, arg!(dataType).output()?);
        require!(descriptor.reported.rank() == 4, "tensorDesc has rank {}, not 4", descriptor.reported.rank())?;
        let [lengths, strides] = descriptor.listed();
        let outputs = [arg!(n), arg!(c), arg!(h), arg!(w), arg!(nStride), arg!(cStride), arg!(hStride), arg!(wStride)];
        set_each(outputs, [lengths?, strides?].concat())?;
        data_type.set(descriptor.data_type);
        Ok(())
    })
}

/// Gives a descriptor's rank.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetTensorDescriptorSize(
    tensorDesc: miopenTensorDescriptor_t,
    size: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(size).set(arg!(tensorDesc).get()?.reported.rank() as c_int) })
}

/// Reads a descriptor into arrays as long as its rank. Null pointers are skipped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetTensorDescriptor(
    tensorDesc: miopenTensorDescriptor_t,
    dataType: *mut miopenDataType_t,
    dimsA: *mut c_int,
    stridesA: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let descriptor = arg!(tensorDesc).get()?;
        let [lengths, strides] = descriptor.listed();
        // The strides of a huge tensor may not fit, which matters only to a caller who wants them.
        let (lengths, strides) = (lengths?, if stridesA.is_null() { Vec::new() } else { strides? });
        arg!(dataType).set_if_given(descriptor.data_type);
        arg!(dimsA).set_all_if_given(lengths);
        arg!(stridesA).set_all_if_given(strides);
        Ok(())
    })
}

/// Gives the bytes that a buffer needs for this tensor, gaps between its elements included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetTensorNumBytes(
    tensorDesc: miopenTensorDescriptor_t,
    numBytes: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(numBytes).set(arg!(tensorDesc).get()?.bytes() as usize) })
}

/// Frees a descriptor. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenDestroyTensorDescriptor(tensorDesc: miopenTensorDescriptor_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(tensorDesc).destroy() })
}
