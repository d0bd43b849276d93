//! Small windows, straight from global memory: vectors of channels, or single elements with any strides.

use super::Pooling;
use super::shape::{Grid, Shape, group_items, seconds};
use super::tile::{Tile, volume};
use crate::runtime::{Capabilities, Launch, Plan};
use crate::solver::{Refusal, Solver};

// The tiles to choose from. Columns suit a GPU, whose neighbouring items share the cells of a row through the cache.
const FLAT_STEPS: &[[u64; 3]] = &[[1, 1, 1], [1, 2, 1], [1, 4, 1], [1, 4, 2], [1, 8, 2]];
const DEEP_STEPS: &[[u64; 3]] = &[[1, 1, 1], [2, 1, 1], [2, 2, 1], [4, 2, 1], [4, 4, 1]];
const CPU_STEPS: &[[u64; 3]] = &[[1, 1, 1], [2, 2, 2], [1, 4, 4]];

pub struct Direct;

impl Solver<Pooling> for Direct {
    fn id(&self) -> u64 {
        2
    }

    fn name(&self) -> &'static str {
        "Direct"
    }

    fn plans(&self, problem: &Pooling, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let shape = Shape::narrow(problem)?;
        let steps = match (device.is_cpu, shape.is_deep()) {
            (true, _) => CPU_STEPS,
            (false, false) => FLAT_STEPS,
            (false, true) => DEEP_STEPS,
        };
        let widest = shape.channel_lanes(device);
        let mut tiles = Tile::all(&shape, device, steps, widest);
        // Fewer lanes leave registers for a larger tile.
        if let Some(narrower) =
            (widest >= 4 && !device.is_cpu).then(|| Tile::all(&shape, device, steps, widest / 2).ok()).flatten()
        {
            tiles = Ok([tiles.unwrap_or_default(), narrower].concat());
        }
        tiles?.into_iter().map(|tile| plan(&shape, tile, device)).collect()
    }
}

fn plan(shape: &Shape, tile: Tile, device: &Capabilities) -> Result<Plan, Refusal> {
    let grid = Grid::new(shape.images, shape.channels, tile.lanes, tile.counts())?;
    let (count, items) = (u64::from(grid.count), group_items(device, 128));
    let program = tile.program("pooling/direct.cl", false).define("ITEMS", items);
    let launch = shape.launch(Launch::new(program, "pool_direct", count.div_ceil(items), items), |it| it.value(grid));
    let instructions = 70.0 + tile.instructions() + 2.0 * (volume(tile.sources()) + volume(tile.targets()));
    let bytes = if device.is_cpu { shape.problem.bytes() } else { gpu_bytes(shape, tile, count) };
    Ok(Plan::single(
        format!("{} lanes {}", tile.name(), tile.lanes),
        launch,
        seconds(device, count, instructions, bytes),
    ))
}

/// The bytes that a copy would move in the time that the accesses of `count` items take.
fn gpu_bytes(shape: &Shape, tile: Tile, count: u64) -> f64 {
    const SECTOR_BYTES: u64 = 32;
    let (operands, access) = (shape.source_and_target(), tile.lanes * shape.element_bytes());
    // An access takes up the bytes as far as the next item's, or a whole sector.
    let [read, written] = [0, 1].map(|side| {
        let (strides, pitches) = (shape.strides[operands[side]], tile.pitches()[side]);
        let distance = match tile.counts() {
            _ if shape.is_channels_last() => tile.lanes * strides.channel,
            [_, _, 1] => pitches[1] * strides.along[1],
            _ => pitches[2] * strides.along[2],
        };
        (distance.min(SECTOR_BYTES) * shape.element_bytes()).clamp(access, SECTOR_BYTES) as f64
    });
    let from_cache = 0.07 * read * volume(tile.sources()) + 0.8 * (written - access as f64) * volume(tile.targets());
    // Narrow accesses keep too few bytes in flight, and so do the few items that fit beside many registers.
    let waste = 0.9 + 0.6 / access as f64 + (tile.registers() / 200.0).powi(2);
    waste * shape.problem.bytes() + count as f64 * from_cache
}
