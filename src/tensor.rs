//! Element types and strided tensors. Layout is nothing but strides.

use std::fmt;

use smallvec::SmallVec;

use crate::error::Result;
use crate::require;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DataType {
    F16,
    Bf16,
    F32,
    F64,
    I8,
    I32,
    U8,
    U16,
    U32,
    U64,
}

impl DataType {
    /// The types that every operation takes. All are computed in f32.
    pub const FLOATS: [Self; 3] = [Self::F32, Self::F16, Self::Bf16];

    pub const fn size(self) -> u64 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::F16 | Self::Bf16 | Self::U16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::U64 => 8,
        }
    }

    /// The type in which sums of this type are kept.
    pub const fn accumulator(self) -> Self {
        match self {
            Self::F16 | Self::Bf16 | Self::F32 => Self::F32,
            Self::I8 | Self::I32 => Self::I32,
            other => other,
        }
    }

    /// What `MIOpenDriver` appends to an operation's name for this type.
    pub const fn driver_suffix(self) -> &'static str {
        match self {
            Self::F16 => "fp16",
            Self::Bf16 => "bfp16",
            Self::F64 => "fp64",
            Self::I8 => "int8",
            Self::I32 => "int32",
            _ => "",
        }
    }
}

/// The type's tag in `kernels/common/types.cl`.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

pub type Dims = SmallVec<u64, 5>;

/// Keeps every byte offset and element count clear of overflow in 64 bits.
pub const MAX_ELEMENTS: u64 = 1 << 56;

/// Lengths are in N, C, [D,] H, W order whatever the layout. Strides count elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tensor {
    data_type: DataType,
    lengths: Dims,
    strides: Dims,
}

impl Tensor {
    pub fn new(data_type: DataType, lengths: &[u64], strides: &[u64]) -> Result<Self> {
        require!(lengths.len() == strides.len(), "lengths {lengths:?} and strides {strides:?} differ in rank")?;
        require!(!lengths.contains(&0), "lengths {lengths:?} must be positive")?;
        require!(!strides.contains(&0), "strides {strides:?} must be positive")?;
        let elements = lengths.iter().fold(1, |count: u64, &length| count.saturating_mul(length));
        let reach = |(&length, &stride): (&u64, &u64)| (length - 1).saturating_mul(stride);
        let span = lengths.iter().zip(strides).map(reach).fold(1, u64::saturating_add);
        require!(
            elements.max(span) <= MAX_ELEMENTS,
            "lengths {lengths:?} with strides {strides:?} exceed the limit of 2^56 elements"
        )?;
        Ok(Self { data_type, lengths: lengths.into(), strides: strides.into() })
    }

    /// Packed, with the axes of `order` from outermost to innermost in memory.
    pub fn packed_in_order(data_type: DataType, lengths: &[u64], order: &[usize]) -> Result<Self> {
        let mut strides = Dims::from_iter(std::iter::repeat_n(0, lengths.len()));
        let mut stride = 1_u64;
        for &axis in order.iter().rev() {
            strides[axis] = stride;
            stride = stride.saturating_mul(lengths[axis]);
        }
        Self::new(data_type, lengths, &strides)
    }

    /// Row-major: NCHW or NCDHW.
    pub fn packed(data_type: DataType, lengths: &[u64]) -> Result<Self> {
        Self::packed_in_order(data_type, lengths, &Vec::from_iter(0..lengths.len()))
    }

    /// NHWC or NDHWC.
    pub fn channels_last(data_type: DataType, lengths: &[u64]) -> Result<Self> {
        require!(lengths.len() >= 2, "lengths {lengths:?} have no channel axis")?;
        let order = [0].into_iter().chain(2..lengths.len()).chain([1]);
        Self::packed_in_order(data_type, lengths, &Vec::from_iter(order))
    }

    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    pub fn lengths(&self) -> &[u64] {
        &self.lengths
    }

    pub fn strides(&self) -> &[u64] {
        &self.strides
    }

    pub fn rank(&self) -> usize {
        self.lengths.len()
    }

    pub fn elements(&self) -> u64 {
        self.lengths.iter().product()
    }

    /// Elements from the first to the last, gaps included.
    pub fn span(&self) -> u64 {
        1 + self.lengths.iter().zip(&self.strides).map(|(length, stride)| (length - 1) * stride).sum::<u64>()
    }

    pub fn bytes(&self) -> u64 {
        self.span() * self.data_type.size()
    }

    /// Whether the elements fill the span, in any order of axes.
    pub fn is_packed(&self) -> bool {
        self.elements() == self.span() && !self.may_overlap()
    }

    /// Axes from outermost to innermost in memory.
    pub fn memory_order(&self) -> SmallVec<usize, 5> {
        let mut order: SmallVec<_, _> = (0..self.rank()).collect();
        order.sort_by_key(|&axis| std::cmp::Reverse((self.strides[axis], self.lengths[axis])));
        order
    }

    /// Whether some axis steps into the range of the axes inside it. Such a tensor cannot be an output.
    pub fn may_overlap(&self) -> bool {
        let mut span = 1;
        self.memory_order().into_iter().rev().any(|axis| {
            let (length, stride) = (self.lengths[axis], self.strides[axis]);
            let overlaps = length > 1 && stride < span;
            span += (length - 1) * stride;
            overlaps
        })
    }

    /// Whether both place the same elements at the same offsets. The stride of an axis of length 1 means nothing.
    pub fn has_layout_of(&self, other: &Self) -> bool {
        let same_stride = |axis: usize| self.lengths[axis] == 1 || self.strides[axis] == other.strides[axis];
        self.lengths == other.lengths && (0..self.rank()).all(same_stride)
    }

    pub fn with_type(&self, data_type: DataType) -> Self {
        Self { data_type, ..self.clone() }
    }

    /// NCHW as NCDHW of depth 1. Other ranks stay as they are.
    pub fn with_depth(&self) -> Self {
        let mut deep = self.clone();
        if self.rank() == 4 {
            deep.lengths.insert(2, 1);
            deep.strides.insert(2, self.strides[2].saturating_mul(self.lengths[2]));
        }
        deep
    }

    pub fn offset_of(&self, coordinates: &[u64]) -> u64 {
        coordinates.iter().zip(&self.strides).map(|(coordinate, stride)| coordinate * stride).sum()
    }

    /// The coordinates of the `index`th element in row-major order.
    pub fn coordinates_of(&self, mut index: u64) -> Dims {
        let mut coordinates = self.lengths.clone();
        for coordinate in coordinates.iter_mut().rev() {
            (index, *coordinate) = (index / *coordinate, index % *coordinate);
        }
        coordinates
    }
}

/// Joins values as the driver's flags do: `2x3x8x8`.
pub fn joined(values: &[u64]) -> String {
    values.iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}
