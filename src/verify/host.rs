//! A tensor's bytes on the host.

use half::{bf16, f16};

use crate::tensor::{DataType, Tensor};

/// NaN in every floating-point type.
const POISON: u8 = 0xff;

/// Follows every tensor, to catch stray writes and to turn stray reads into NaN.
const GUARD_BYTES: u64 = 256;

#[derive(Clone)]
pub struct HostTensor {
    pub tensor: Tensor,
    pub bytes: Vec<u8>,
}

impl HostTensor {
    pub fn poisoned(tensor: Tensor) -> Self {
        Self { bytes: vec![POISON; (tensor.bytes() + GUARD_BYTES) as usize], tensor }
    }

    pub fn at(&self, coordinates: &[u64]) -> f64 {
        self.at_offset(self.tensor.offset_of(coordinates))
    }

    pub fn at_offset(&self, offset: u64) -> f64 {
        fn read<T: bytemuck::Pod>(bytes: &[u8], offset: u64) -> T {
            bytemuck::pod_read_unaligned(&bytes[offset as usize * size_of::<T>()..][..size_of::<T>()])
        }
        let bytes = &self.bytes;
        match self.tensor.data_type() {
            DataType::F16 => f16::from_bits(read(bytes, offset)).into(),
            DataType::Bf16 => bf16::from_bits(read(bytes, offset)).into(),
            DataType::F32 => read::<f32>(bytes, offset).into(),
            DataType::F64 => read(bytes, offset),
            DataType::I8 => read::<i8>(bytes, offset).into(),
            DataType::I32 => read::<i32>(bytes, offset).into(),
            DataType::U8 => read::<u8>(bytes, offset).into(),
            DataType::U16 => read::<u16>(bytes, offset).into(),
            DataType::U32 => read::<u32>(bytes, offset).into(),
            DataType::U64 => read::<u64>(bytes, offset) as f64,
        }
    }

    /// Rounds `value` to the tensor's type.
    pub fn set(&mut self, coordinates: &[u64], value: f64) {
        self.set_offset(self.tensor.offset_of(coordinates), value);
    }

    fn set_offset(&mut self, offset: u64, value: f64) {
        fn write<T: bytemuck::Pod>(bytes: &mut [u8], offset: u64, value: T) {
            bytes[offset as usize * size_of::<T>()..][..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        }
        let bytes = &mut self.bytes;
        match self.tensor.data_type() {
            DataType::F16 => write(bytes, offset, f16::from_f64(value).to_bits()),
            DataType::Bf16 => write(bytes, offset, bf16::from_f64(value).to_bits()),
            DataType::F32 => write(bytes, offset, value as f32),
            DataType::F64 => write(bytes, offset, value),
            DataType::I8 => write(bytes, offset, value as i8),
            DataType::I32 => write(bytes, offset, value as i32),
            DataType::U8 => write(bytes, offset, value as u8),
            DataType::U16 => write(bytes, offset, value as u16),
            DataType::U32 => write(bytes, offset, value as u32),
            DataType::U64 => write(bytes, offset, value as u64),
        }
    }

    pub fn fill(&mut self, mut value_at: impl FnMut(&[u64]) -> f64) {
        for index in 0..self.tensor.elements() {
            let coordinates = self.tensor.coordinates_of(index);
            self.set(&coordinates, value_at(&coordinates));
        }
    }

    /// Faster than [`fill`](Self::fill), for values that do not depend on their place.
    pub fn fill_with(&mut self, mut next: impl FnMut() -> f64) {
        if self.tensor.is_packed() {
            (0..self.tensor.elements()).for_each(|offset| self.set_offset(offset, next()));
        } else {
            self.fill(|_| next());
        }
    }

    /// Whether the guard and the gaps between elements still hold their poison.
    pub fn surroundings_are_intact(&self) -> bool {
        let is_poison = |bytes: &[u8]| bytes.iter().all(|&byte| byte == POISON);
        if self.tensor.is_packed() {
            return is_poison(&self.bytes[self.tensor.bytes() as usize..]);
        }
        let (mut bytes, size) = (self.bytes.clone(), self.tensor.data_type().size() as usize);
        for index in 0..self.tensor.elements() {
            let offset = self.tensor.offset_of(&self.tensor.coordinates_of(index)) as usize;
            bytes[offset * size..][..size].fill(POISON);
        }
        is_poison(&bytes)
    }
}
