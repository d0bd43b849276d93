//! Small windows, straight from global memory: vectors of channels, or single elements with any strides.

use super::Pooling;
use super::shape::{Grid, Shape, overlapped, seconds};
use super::tile::{Menu, Tile, volume};
use crate::runtime::{Capabilities, ITEM_REGISTERS, Launch, Plan, SECTOR_BYTES, UNIT_REGISTERS};
use crate::solver::{Refusal, Solver, needs};

// The tiles to choose from. Columns suit a GPU, whose neighbouring items share the cells of a row through the cache.
const FLAT: Menu =
    Menu { fixed: &[[1, 1, 1], [1, 2, 1], [1, 4, 1], [1, 4, 2]], sliding: &[[1, 1, 1], [1, 1, 2], [1, 1, 4]] };
const DEEP: Menu = Menu {
    fixed: &[[1, 1, 1], [2, 1, 1], [2, 2, 1]],
    sliding: &[[1, 1, 1], [1, 2, 1], [1, 4, 1], [1, 2, 2], [1, 4, 2]],
};
// Rows that move in aligned runs. Other tiles gain too little to be worth their programs.
const FLAT_RUNS: Menu = Menu::fixed(&[[1, 4, 1]]);
const DEEP_RUNS: Menu = Menu { fixed: &[], sliding: &[[1, 1, 1]] };
const FLAT_STRIDED_RUNS: Menu = Menu::fixed(&[[1, 2, 1]]);
const DEEP_STRIDED_RUNS: Menu = Menu::fixed(&[[1, 1, 1]]);
const CPU: Menu = Menu::fixed(&[[1, 1, 1], [2, 2, 2], [1, 4, 4]]);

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
        let (widest, run) = (shape.channel_lanes(device), if device.is_cpu { 1 } else { shape.row_run() });
        let mut tiles = Tile::all(&shape, device, menu, widest, 1);
        let others = match () {
            // Fewer lanes leave registers for a larger tile.
            _ if widest >= 4 && !device.is_cpu => Some((menu, widest / 2, 1)),
            _ if run > 1 && shape.axes[2].stride > 1 => {
                Some((if shape.is_deep() { &DEEP_STRIDED_RUNS } else { &FLAT_STRIDED_RUNS }, 1, run))
            }
            _ if run > 1 && shape.is_deep() => Some((&DEEP_RUNS, 1, run)),
            // Staging serves flat images as well as pairs would.
            _ if run > 2 => Some((&FLAT_RUNS, 1, run)),
            _ => None,
        };
        if let Some(Ok(others)) = others.map(|(menu, lanes, run)| Tile::all(&shape, device, menu, lanes, run)) {
            tiles = Ok([tiles.unwrap_or_default(), others].concat());
        }
        let likeliest = |tile: Tile| {
            let plans = tile.slides().into_iter().flat_map(|tile| plan(&shape, tile, device));
            plans.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
        };
        let plans = Vec::from_iter(tiles?.into_iter().filter_map(likeliest));
        needs(!plans.is_empty(), "there are 2^31 tiles or more").map(|()| plans)
    }
}

fn plan(shape: &Shape, tile: Tile, device: &Capabilities) -> Result<Plan, Refusal> {
    let grid = Grid::new(shape.images, shape.channels, tile.lanes, tile.counts())?;
    let (count, items) = (u64::from(grid.count), device.group_size(128));
    let program = tile.program("pooling/direct.cl", false).define("ITEMS", items);
    let launch = shape.launch(Launch::new(program, "pool_direct", count.div_ceil(items), items), |it| {
        it.value(grid).value(tile.rounds() as u32).reversible(device)
    });
    let seconds = if device.is_cpu {
        seconds(device, count, instructions(tile), shape.problem.bytes())
    } else {
        gpu_seconds(shape, tile, count as f64, device)
    };
    let accesses = if tile.run > 1 { "in runs".into() } else { format!("lanes {}", tile.lanes) };
    Ok(Plan::single(format!("{} {accesses}", tile.name()), launch, seconds))
}

/// All that an item runs. A sliding tile works out its addresses only once.
fn instructions(tile: Tile) -> f64 {
    let accesses = if tile.is_sliding() { 0.0 } else { tile.accesses().iter().sum() };
    70.0 + tile.instructions() + 1.6 * accesses
}

/// A guess at what a GPU's compiler would like to use.
fn registers(shape: &Shape, tile: Tile) -> f64 {
    // Compilers load much of a fixed tile early.
    let early_loads = 0.5 * volume(tile.sources()) * (tile.lanes * shape.element_bytes()).div_ceil(4) as f64;
    if tile.is_sliding() { 35.0 + tile.registers() } else { 86.0 + 1.27 * tile.registers() + early_loads }
}

/// For `count` items, with constants fitted on Hopper.
fn gpu_seconds(shape: &Shape, tile: Tile, count: f64, device: &Capabilities) -> f64 {
    let (items_each, access) = (count / device.compute_units as f64, tile.access_bytes() as f64);
    let wanted_registers = registers(shape, tile);
    let registers = wanted_registers.min(ITEM_REGISTERS as f64);
    let spilling = wanted_registers / registers;

    // In cycles. The last items run while the device empties.
    let issue = items_each * instructions(tile) / 128.0;
    let lifetime = 1000.0 * tile.trips() as f64 + 4.3 * instructions(tile);
    let waiting = ((items_each * registers / UNIT_REGISTERS as f64).max(1.0) + 0.17) * lifetime;

    // Narrow accesses keep too few bytes in flight, and so do the few items that fit beside many registers.
    let waste = 0.83 + 0.67 / access + (registers / 640.0).powi(2) + if tile.is_sliding() { 0.26 } else { 0.0 };
    let [read, written] = access_footprints(shape, tile);
    let [reads, writes] = tile.accesses();
    let from_cache = 0.015 * read * reads + 0.6 * (written - access) * writes;
    // Short rows share sectors with the rows of other items.
    let waste = waste + if tile.run > 1 { 3.4 / (shape.axes[2].input * shape.element_bytes()) as f64 } else { 0.0 };
    let memory = (waste * shape.problem.bytes() + count * from_cache) / device.bandwidth();
    let limits = [issue / device.clock_hz, waiting / device.clock_hz, memory];
    device.launch_seconds() + access_handicap(shape, tile) * spilling * overlapped(limits)
}

/// What the pattern of a tile's accesses does to its time, beyond their number and their bytes.
fn access_handicap(shape: &Shape, tile: Tile) -> f64 {
    let (is_strided, has_indices) = (shape.axes[2].stride > 1, shape.index_bytes() > 0);
    let is_offered = shape.is_backward() && has_indices;
    let has_deep_lone_indices = shape.is_deep() && has_indices && tile.lanes * tile.run == 1;
    let [_, rows, columns] = tile.targets();
    // Items that slide several columns apart spread every access over more lines, and tall ones over more rows.
    let spread = match tile.is_sliding() {
        true if has_deep_lone_indices && is_offered => 0.05 * (columns - 1) as f64 + 0.015 * (rows as f64 - 2.0),
        true if has_deep_lone_indices => 0.12 * ((rows * columns) as f64 - 2.0),
        true if tile.lanes == 1 || is_offered => 0.1 * (columns / tile.run - 1) as f64,
        false if is_strided && !shape.is_backward() && tile.run == 1 => {
            0.008 * (volume(tile.targets()) - 1.0) * tile.lanes as f64
        }
        _ => 0.0,
    };
    let has_narrow_indices = match is_offered {
        true => tile.lanes * tile.run * shape.index_bytes() < 4,
        false => has_indices && tile.lanes > 1 && tile.access_bytes() < 16,
    };
    let gain_of_runs = match tile.run {
        1 => 1.0,
        2 if is_offered => 0.94,
        _ if is_strided || tile.is_sliding() => 0.87,
        _ => 1.0,
    };
    (1.0 + spread + if has_narrow_indices { 0.05 } else { 0.0 }) * gain_of_runs
}

/// The bytes that a read and a write take up: those as far as the next item's, or a whole sector.
fn access_footprints(shape: &Shape, tile: Tile) -> [f64; 2] {
    let (operands, access) = (shape.source_and_target(), tile.access_bytes());
    [0, 1].map(|side| {
        let (strides, pitches) = (shape.strides[operands[side]], tile.pitches()[side]);
        let distance = match tile.counts() {
            _ if shape.is_channels_last() => tile.lanes * strides.channel,
            [_, _, 1] => pitches[1] * strides.along[1],
            _ => pitches[2] * strides.along[2],
        };
        (distance.min(SECTOR_BYTES) * shape.element_bytes()).clamp(access, SECTOR_BYTES) as f64
    })
}
