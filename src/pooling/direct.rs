//! Small windows, straight from global memory: vectors of channels, or single elements with any strides.

use super::Pooling;
use super::shape::{Grid, Shape, group_items, seconds};
use super::tile::Tile;
use crate::runtime::{Capabilities, Launch, Plan};
use crate::solver::{Refusal, Solver};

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
        let widest = shape.channel_lanes(device);
        let widths: &[u64] = if shape.is_channels_last() || device.is_cpu { &[1, 2, 4] } else { &[1, 2] };
        let tiles = |lanes| Tile::all(&shape, device, [&[1, 2, 4], &[1, 2, 4, 8], widths], lanes);
        // Fewer lanes leave registers for a larger tile.
        let narrower = (widest >= 4 && !device.is_cpu).then(|| tiles(widest / 2).ok()).flatten();
        let tiles = match (tiles(widest), narrower) {
            (wide, Some(narrower)) => [wide.unwrap_or_default(), narrower].concat(),
            (wide, None) => wide?,
        };
        Ok(tiles.into_iter().flat_map(|tile| plan(&shape, tile, device)).collect())
    }
}

fn plan(shape: &Shape, tile: Tile, device: &Capabilities) -> Result<Plan, Refusal> {
    let grid = Grid::new(shape.images, shape.channels, tile.lanes, tile.counts())?;
    let (count, items) = (u64::from(grid.count), group_items(device, 128));
    let launch =
        Launch::new(tile.program("pooling/direct.cl", items, false), "pool_direct", count.div_ceil(items), items);
    let [sources, targets] = [tile.sources(), tile.targets()].map(|lengths| lengths.iter().product::<u64>() as f64);
    let instructions = 70.0 + tile.instructions(device) + 2.0 * (sources + targets);
    // Narrow accesses keep too few bytes in flight, and so do the few items that fit beside many registers.
    let access_bytes = (tile.lanes * shape.element_bytes()) as f64;
    let waste = if device.is_cpu { 1.0 } else { 1.0 + 0.6 / access_bytes + (tile.registers() / 300.0).powi(2) };
    let seconds = seconds(device, count, instructions, waste * shape.problem.bytes());
    Ok(Plan::single(
        format!("{} lanes {}", tile.name(), tile.lanes),
        shape.launch(launch, |launch| launch.value(grid)),
        seconds,
    ))
}
