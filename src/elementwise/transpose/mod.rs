//! Plans for `kernels/elementwise/transpose.cl`.

mod banks;
mod cost;
mod tiling;

use bytemuck::{Pod, Zeroable};
use itertools::Itertools;

use super::Operation;
use super::operation::Lanes;
use super::space::Space;
use crate::runtime::{Capabilities, Divisor, Launch, Plan, Program};
use tiling::Tiling;

const FROM: usize = 0;
const TO: usize = 1;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Tile {
    width: u32,
    height: u32,
    pitch: u32,
    row: Divisor,
    column: Divisor,
    plane: Divisor,
    depth: u32,
}

/// A copy laid out for one device.
struct Transposition<'a> {
    operation: &'a Operation,
    device: &'a Capabilities,
    /// Axis 0 is innermost in the first tensor, and axis 1 in the second.
    space: Space,
    element_bytes: u64,
}

impl Operation {
    /// The likeliest ways to copy the first tensor to the second by tiles. There are none if their innermost axes agree.
    pub(super) fn transpose(&self, most: usize, device: &Capabilities) -> Vec<Plan> {
        let mut space = self.space(|_| true);
        let innermost = (0..space.axes.len()).min_by_key(|&axis| space.axes[axis].strides[TO]);
        let Some(innermost @ 1..) = innermost else { return Vec::new() };
        space.axes[1..=innermost].rotate_right(1);
        let space = space.padded(if device.is_cpu { 4 } else { 3 });
        let element_bytes = self.element_bytes();
        let transposition = Transposition { operation: self, device, space, element_bytes };
        transposition.likeliest(most).iter().map(|(seconds, tiling)| transposition.plan(tiling, *seconds)).collect()
    }
}

impl Transposition<'_> {
    /// With their estimates. Placing a tile takes long and can only raise its estimate, so few need it.
    fn likeliest(&self, most: usize) -> Vec<(f64, Tiling)> {
        let estimated = |tiling| (self.seconds(&tiling), tiling);
        let mut likeliest: Vec<(f64, Tiling)> = Vec::new();
        for (least, tiling) in self.tilings().into_iter().map(estimated).sorted_by(|a, b| a.0.total_cmp(&b.0)) {
            if likeliest.get(most - 1).is_some_and(|last| last.0 <= least) {
                break;
            }
            likeliest.extend(self.placements(tiling).into_iter().map(estimated));
            likeliest.sort_by(|a, b| a.0.total_cmp(&b.0));
            likeliest.truncate(most);
        }
        likeliest
    }

    fn program(&self, tiling: &Tiling) -> Program {
        let cell = match (tiling.cell_bytes, self.element_bytes) {
            (2, _) => "ushort",
            (_, ..4) => "int",
            _ => "Element",
        };
        let program = self
            .operation
            .program(&self.space, 1, |_| Lanes::Adjacent)
            .define("TYPE", self.operation.bindings[FROM].tensor.data_type())
            .define("GROUP", tiling.group)
            .define("CELL", cell)
            .define("CELLS", tiling.cells())
            .define("ELEMENTS", tiling.capacity)
            .flag("STACKED", tiling.is_stacked)
            .define("FIXED_WIDTH", if tiling.fixes_width { tiling.lengths[0] } else { 0 });
        ["READ", "WRITE"].into_iter().zip(tiling.accesses).fold(program, |program, (prefix, access)| {
            program
                .define(format!("{prefix}_WIDTH"), access.width)
                .flag(format!("{prefix}_FLAT"), access.is_flat)
                .flag(format!("{prefix}_RAGGED"), access.is_ragged())
                .flag(format!("{prefix}_ROTATES"), access.rotates)
        })
    }

    /// The space whose first three axes count tiles.
    fn tiled(&self, tiling: &Tiling) -> Space {
        let mut space = self.space.clone();
        space.axes.iter_mut().zip(tiling.lengths).for_each(|(axis, piece)| axis.length = axis.length.div_ceil(piece));
        space
    }

    fn plan(&self, tiling: &Tiling, seconds: f64) -> Plan {
        let [width, height, depth] = tiling.lengths.map(|length| length as u32);
        let [row, column] = [FROM, TO].map(|side| Divisor::new(tiling.accesses[side].count(tiling.lengths[side])));
        let plane = Divisor::new((width * height).into());
        let tile = Tile { width, height, pitch: tiling.pitch as u32, row, column, plane, depth };
        let tiled = self.tiled(tiling);
        let launch = Launch::new(self.program(tiling), "transpose", tiled.elements(), tiling.group);
        let launch = self.operation.bind(launch, &tiled).value(tile);
        let launch = self.space.axes[..3].iter().fold(launch, |launch, axis| launch.value(axis.length));
        Plan::single(tiling.to_string(), launch.reversible(self.device), seconds)
    }
}
