use std::ops::Range;

use super::{Expected, HostTensor, Oracle, Reference};
use crate::pooling::{Axis, Direction, IndexMode, Mode, Pooling};
use crate::tensor::DataType;

type Position = [u64; 3];

/// In d, h, w order.
fn cells([depth, height, width]: [Range<u64>; 3]) -> impl Iterator<Item = Position> {
    let row = move |d, h| width.clone().map(move |w| [d, h, w]);
    depth.flat_map(move |d| height.clone().map(move |h| (d, h))).flat_map(move |(d, h)| row(d, h))
}

fn position_of(coordinates: &[u64]) -> Position {
    [coordinates[2], coordinates[3], coordinates[4]]
}

fn lowest(data_type: DataType) -> f64 {
    match data_type {
        DataType::F16 => half::f16::MIN.into(),
        DataType::Bf16 => half::bf16::MIN.into(),
        _ => f32::MIN.into(),
    }
}

impl Pooling {
    fn along(&self, position: Position, range: fn(Axis, u64) -> Range<u64>) -> [Range<u64>; 3] {
        [0, 1, 2].map(|axis| range(self.axes()[axis], position[axis]))
    }

    fn divisor(&self, output: Position) -> f64 {
        let clipped = self.along(output, Axis::inputs_of).map(|inputs| (inputs.end - inputs.start).max(1));
        let lengths = if self.mode() == Mode::Average { clipped } else { self.axes().map(|axis| axis.size) };
        lengths.into_iter().map(|length| length as f64).product()
    }

    fn index_of(&self, input: Position, output: Position) -> f64 {
        let counts_window = self.indices().is_some_and(|indices| indices.mode() == IndexMode::Mask);
        let index = (0..3).fold(0, |index, axis| {
            let Axis { pad, stride, .. } = self.axes()[axis];
            index * self.index_extents()[axis]
                + if counts_window { input[axis] + pad - output[axis] * stride } else { input[axis] }
        });
        index as f64
    }
}

impl Reference for Pooling {
    /// Points each index at a cell of its window.
    fn condition(&self, operands: &mut [HostTensor]) {
        if self.direction() == Direction::Backward && self.indices().is_some() {
            let mut random = fastrand::Rng::with_seed(0);
            operands[Self::INDICES].fill(|at| {
                let window = self.along(position_of(at), Axis::inputs_of);
                if window.iter().any(Range::is_empty) {
                    return 0.0;
                }
                self.index_of(window.map(|inputs| random.u64(inputs)), position_of(at))
            });
        }
    }

    fn oracle<'a>(&'a self, operands: &'a [HostTensor], _: &'a [f64]) -> Oracle<'a> {
        Box::new(move |operand, at| {
            let (read, here) =
                (|operand: usize, [d, h, w]: Position| operands[operand].at(&[at[0], at[1], d, h, w]), position_of(at));
            if self.direction() == Direction::Backward {
                return Expected::sum(cells(self.along(here, Axis::outputs_of)).map(|output| match self.mode() {
                    Mode::Max if read(Self::INDICES, output) == self.index_of(here, output) => read(Self::Y, output),
                    Mode::Max => 0.0,
                    _ => read(Self::Y, output) / self.divisor(output),
                }));
            }
            let window = cells(self.along(here, Axis::inputs_of)).map(|input| (input, read(Self::X, input)));
            if self.mode() != Mode::Max {
                let divisor = self.divisor(here);
                return Expected::sum(window.map(|(_, value)| value / divisor));
            }
            let beats = |next: f64, best: f64| next > best || best.is_nan() && !next.is_nan();
            Expected::exactly(match window.reduce(|best, next| if beats(next.1, best.1) { next } else { best }) {
                Some((input, _)) if operand == Self::INDICES => self.index_of(input, here),
                Some((_, value)) => value,
                None if operand == Self::INDICES => 0.0,
                None => lowest(self.data_type()),
            })
        })
    }
}
