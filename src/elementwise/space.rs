//! The index space that an operation's tensors share: the host's half of `kernels/elementwise/space.cl`.

use crate::runtime::{Divisor, Program};
use crate::tensor::Tensor;

#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub length: u64,
    /// One for each operand; 0 where it is broadcast.
    pub strides: Vec<u64>,
}

impl Axis {
    /// An inner axis of `length`, and the outer one that counts whole pieces of it.
    pub fn split(&self, length: u64) -> [Self; 2] {
        let strides = self.strides.iter().map(|stride| stride * length).collect();
        [Self { length, ..self.clone() }, Self { length: self.length / length, strides }]
    }

    /// The kernel's `Axis`.
    pub fn words(&self) -> Vec<u64> {
        // Wide spaces divide by the length itself.
        let [value, multiplier, shift] = bytemuck::cast(Divisor::new(self.length.min(Divisor::LIMIT - 1)));
        let divisor: [u64; 2] = bytemuck::cast([value, multiplier, shift, 0_u32]);
        [&divisor[..], &[self.length], &self.strides].concat()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Space {
    /// Innermost first, in the first operand. Never empty.
    pub axes: Vec<Axis>,
}

impl Space {
    /// The `wanted` axes of the first tensor, merged wherever all tensors allow it. The others broadcast to it.
    pub fn new(tensors: &[&Tensor], wanted: impl Fn(usize) -> bool) -> Self {
        let mut axes: Vec<Axis> = Vec::new();
        for axis in tensors[0].memory_order().into_iter().rev() {
            let length = tensors[0].lengths()[axis];
            if length == 1 || !wanted(axis) {
                continue;
            }
            let stride = |tensor: &&Tensor| if tensor.lengths()[axis] == 1 { 0 } else { tensor.strides()[axis] };
            let strides: Vec<_> = tensors.iter().map(stride).collect();
            match axes.last_mut() {
                Some(inner) if inner.strides.iter().map(|stride| stride * inner.length).eq(strides.iter().copied()) => {
                    inner.length *= length;
                }
                _ => axes.push(Axis { length, strides }),
            }
        }
        if axes.is_empty() {
            axes.push(Axis { length: 1, strides: vec![0; tensors.len()] });
        }
        Self { axes }
    }

    /// Adds outer axes of length 1, so that spaces of several ranks can share a program.
    pub fn padded(mut self, rank: usize) -> Self {
        let unit = Axis { length: 1, strides: vec![0; self.axes[0].strides.len()] };
        self.axes.resize(rank.max(self.axes.len()), unit);
        self
    }

    pub fn elements(&self) -> u64 {
        self.axes.iter().map(|axis| axis.length).product()
    }

    /// Whether each `width` consecutive indices from a multiple of `width` are one aligned vector of `operand`.
    pub fn has_vectors(&self, operand: usize, width: u64) -> bool {
        let mut run = 1;
        let mut axes = self.axes.iter().filter(|axis| axis.length > 1).peekable();
        while let Some(axis) = axes.next_if(|axis| axis.strides[operand] == run) {
            run *= axis.length;
        }
        axes.all(|axis| run.is_multiple_of(width) && axis.strides[operand].is_multiple_of(width))
    }

    /// Whether the axis `along` consists of whole, aligned vectors of `operand`.
    pub fn has_vectors_along(&self, along: usize, operand: usize, width: u64) -> bool {
        self.axes.iter().enumerate().all(|(index, axis)| match index == along {
            true => axis.strides[operand] == 1 && axis.length.is_multiple_of(width),
            false => axis.strides[operand].is_multiple_of(width),
        })
    }

    /// Defines the space's shape. Call it before any axis is changed to count vectors or tiles.
    pub fn define(&self, program: Program) -> Program {
        let operands = self.axes[0].strides.len();
        let reach = |operand| self.axes.iter().map(|axis| (axis.length - 1) * axis.strides[operand]).sum();
        let largest = (0..operands).map(reach).fold(self.elements(), u64::max);
        // Kernels count a little past the end before they stop.
        let is_wide = largest >= Divisor::LIMIT - (1 << 24);
        program.define("RANK", self.axes.len()).define("OPERAND_COUNT", operands).flag("WIDE", is_wide)
    }

    /// The kernel's `Space` argument.
    pub fn words(&self) -> Vec<u64> {
        self.axes.iter().flat_map(Axis::words).collect()
    }
}
