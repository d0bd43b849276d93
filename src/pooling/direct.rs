//! Small windows, straight from global memory: vectors of channels, or single elements with any strides.

use super::Pooling;
use super::shape::{Grid, Shape, group_items, seconds};
use super::tile::{Menu, Tile, volume};
use crate::runtime::{Capabilities, Launch, Plan};
use crate::solver::{Refusal, Solver, needs};

// The tiles to choose from. Columns suit a GPU, whose neighbouring items share the cells of a row through the cache.
const FLAT: Menu = Menu {
    fixed: &[[1, 1, 1], [1, 2, 1], [1, 4, 1], [1, 4, 2], [1, 8, 2]],
    sliding: &[[1, 1, 2], [1, 2, 1], [1, 2, 2], [1, 4, 1]],
};
const DEEP: Menu = Menu {
    fixed: &[[1, 1, 1], [2, 1, 1], [2, 2, 1], [4, 2, 1], [4, 4, 1]],
    sliding: &[[1, 1, 1], [1, 2, 1], [1, 4, 1], [1, 2, 2], [1, 7, 1], [2, 4, 1]],
};
const CPU: Menu = Menu { fixed: &[[1, 1, 1], [2, 2, 2], [1, 4, 4]], sliding: &[] };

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
        let menu = match (device.is_cpu, shape.is_deep()) {
            (true, _) => &CPU,
            (false, false) => &FLAT,
            (false, true) => &DEEP,
        };
        let widest = shape.channel_lanes(device);
        let mut tiles = Tile::all(&shape, device, menu, widest);
        // Fewer lanes leave registers for a larger tile.
        if let Some(narrower) =
            (widest >= 4 && !device.is_cpu).then(|| Tile::all(&shape, device, menu, widest / 2).ok()).flatten()
        {
            tiles = Ok([tiles.unwrap_or_default(), narrower].concat());
        }
        let likeliest = |tile: Tile| {
            let mut plans = Vec::from_iter(tile.slides().into_iter().flat_map(|tile| plan(&shape, tile, device)));
            plans.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
            plans.into_iter().take(2)
        };
        let plans = Vec::from_iter(tiles?.into_iter().flat_map(likeliest));
        needs(!plans.is_empty(), "there are 2^31 tiles or more").map(|()| plans)
    }
}

fn plan(shape: &Shape, tile: Tile, device: &Capabilities) -> Result<Plan, Refusal> {
    let grid = Grid::new(shape.images, shape.channels, tile.lanes, tile.counts())?;
    let (count, items) = (u64::from(grid.count), group_items(device, 128));
    let program = tile.program("pooling/direct.cl", false).define("ITEMS", items);
    let launch = shape.launch(Launch::new(program, "pool_direct", count.div_ceil(items), items), |it| {
        it.value(grid).value(tile.rounds() as u32)
    });
    let instructions = 70.0 + tile.instructions() + 2.0 * (volume(tile.sources()) + volume(tile.targets()));
    let bytes = if device.is_cpu { shape.problem.bytes() } else { gpu_bytes(shape, tile, count) };
    Ok(Plan::single(
        format!("{} lanes {}", tile.name(), tile.lanes),
        launch,
        seconds(device, count, instructions, bytes) + 0.15e-6 * (tile.trips() - 1) as f64,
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
    let waste = 0.9 + 0.6 / access as f64 + (tile.registers() / if tile.is_sliding() { 400.0 } else { 200.0 }).powi(2);
    waste * shape.problem.bytes() + count as f64 * from_cache
}
