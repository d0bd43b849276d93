//! Small windows over packed tensors, through local memory: the host's half of `kernels/pooling/staged.cl`.

use bytemuck::{Pod, Zeroable};

use super::shape::{Grid, Shape, Strides};
use super::tile::{Menu, Tile, volume};
use super::{Axis, Pooling};
use crate::runtime::{
    Capabilities, Divisor, ITEM_REGISTERS, Launch, Plan, UNIT_REGISTERS, bank_passes, equal_piece, slowest_of,
};
use crate::solver::{Refusal, Solver, needs};

/// The largest chunk: eight 64-bit indices.
const ALIGNMENT: u64 = 64;

const LONG_ROW_BYTES: u64 = 1536;

// The tiles to choose from. Odd widths keep neighbouring items in different banks.
const FLAT: Menu = Menu::fixed(&[[1, 1, 1], [1, 7, 1], [1, 2, 3], [1, 4, 3]]);
const FLAT_UNSTRIDED: Menu = Menu::fixed(&[[1, 1, 1], [1, 7, 1], [1, 4, 3], [1, 5, 5]]);
const DEEP: Menu =
    Menu::fixed(&[[1, 1, 1], [1, 4, 1], [1, 7, 1], [1, 2, 3], [2, 2, 1], [2, 4, 1], [2, 2, 3], [4, 1, 1]]);
const SIDEWAYS: Menu = Menu::fixed(&[[1, 3, 1], [4, 1, 1]]);

// A compute unit, as the estimates see it.
const GANG: u64 = 32;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Staging {
    slice_stride: u32,
    run_chunks: Divisor,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Blocks {
    along_height: Divisor,
    along_depth: Divisor,
    tiles: Grid,
    images_each: u32,
    images: u32,
    source: Staging,
    target: Staging,
    targets_at: u32,
    indices_at: u32,
}

pub struct Staged;

impl Solver<Pooling> for Staged {
    fn id(&self) -> u64 {
        3
    }

    fn name(&self) -> &'static str {
        "Staged"
    }

    fn plans(&self, problem: &Pooling, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        needs(!device.is_cpu, "a CPU's local memory is no faster than its caches")?;
        let shape = Shape::narrow(problem)?.packed()?;
        needs(shape.channel_lanes(device) < shape.widest_lanes(device), "whole vectors of channels need no staging")?;
        let menu = match (shape.is_deep(), shape.axes[2].stride) {
            (true, _) => &DEEP,
            (false, 1) => &FLAT_UNSTRIDED,
            (false, _) => &FLAT,
        };
        let mut plans = plans_for(&shape, device, menu, "")?;
        // A block spans whole rows, so long ones are better cut as if they were slices.
        let row_bytes = shape.strides[Pooling::X].along[1] * shape.element_bytes();
        if !shape.is_deep() && row_bytes >= LONG_ROW_BYTES {
            let sideways = shape.sideways().packed()?;
            plans.extend(plans_for(&sideways, device, &SIDEWAYS, " sideways")?);
        }
        needs(!plans.is_empty(), "the rows do not fit in local memory").map(|()| plans)
    }
}

/// For each tile and each size of group, the best block.
fn plans_for(shape: &Shape, device: &Capabilities, menu: &Menu, suffix: &str) -> Result<Vec<Plan>, Refusal> {
    let mut plans = Vec::new();
    for tile in Tile::all(shape, device, menu, 1, 1)? {
        for (items, kilobytes) in [(128, 24), (256, 44)] {
            let (items, budget) = (device.group_size(items), device.local_bytes.min(kilobytes << 10));
            let blocks = Block::all(shape, tile, items, budget);
            let best = blocks.map(|block| (block.seconds(device, [1.5; 2]), block)).min_by(|a, b| a.0.total_cmp(&b.0));
            let variant = format!("{} in {kilobytes}K{suffix}", tile.name());
            plans.extend(best.and_then(|(_, block)| block.plan(device, variant).ok()));
        }
    }
    Ok(plans)
}

/// What one group pools.
#[derive(Clone, Copy)]
struct Block<'a> {
    shape: &'a Shape<'a>,
    tile: Tile<'a>,
    items: u64,
    images: u64,
    /// In each of its images. It always spans the width.
    tiles: [u64; 3],
}

/// A block's sources or targets in local memory.
struct Region {
    elements: u64,
    slice_stride: u64,
    run_chunks: u64,
}

impl<'a> Block<'a> {
    /// Those that fit in `budget` bytes of local memory.
    fn all(shape: &'a Shape, tile: Tile<'a>, items: u64, budget: u64) -> impl Iterator<Item = Self> {
        let [depth, height, width] = tile.counts();
        let block = move |images, depth, height| Self { shape, tile, items, images, tiles: [depth, height, width] };
        let fits = move |block: &Self| block.local_bytes() <= budget;
        // Of the lengths that make the same number of blocks, the shortest wastes least.
        let even = |whole: u64| (1..=whole).filter(move |&length| equal_piece(whole, length) == length);
        let slabs = even(depth).take_while(move |&d| fits(&block(1, d, 1)));
        let parts = slabs.flat_map(move |d| even(height).map(move |h| block(1, d, h)).take_while(fits));
        parts.chain((2..=shape.images).map(move |images| block(images, depth, height)).take_while(fits))
    }

    fn chunk(&self) -> u64 {
        16 / self.shape.element_bytes()
    }

    /// The sources, then the targets.
    fn regions(&self) -> [Region; 2] {
        let (shape, chunk, whole) = (self.shape, self.chunk(), self.tile.times(self.tiles));
        let region = |operand: usize, [depth, height, _]: [u64; 3]| {
            let length = |axis: Axis| if operand == Pooling::X { axis.input } else { axis.output };
            let (depth, height) = (depth.min(length(shape.axes[0])), height.min(length(shape.axes[1])));
            let Strides { image, along: [slice, row, _], .. } = shape.strides[operand];
            let run_chunks = (height * row + chunk - 1).div_ceil(chunk);
            // Runs must not share a chunk. Where that saves nothing, the slices stay one run, gaps and all.
            let apart = (run_chunks + 1) * chunk + slice % chunk;
            let is_shared = operand == shape.problem.output() && self.tiles[1] < self.tile.counts()[1];
            let slice_stride = match apart {
                _ if self.images > 1 || depth == 1 => slice,
                apart if is_shared && apart == slice => apart + chunk,
                apart if is_shared => apart,
                apart => apart.min(slice),
            };
            let elements = (self.images - 1) * image + (depth - 1) * slice_stride + height * row + 2 * chunk;
            Region { elements, slice_stride, run_chunks }
        };
        let [source, target] = shape.source_and_target();
        [region(source, whole.sources()), region(target, whole.targets())]
    }

    /// The bytes of the sources, the targets and the indices.
    fn sections(&self) -> [u64; 3] {
        let [sources, targets] = self.regions().map(|region| region.elements);
        let indices = self.shape.index_bytes() * if self.shape.is_backward() { sources } else { targets };
        [self.shape.element_bytes() * sources, 4 * targets, indices].map(|bytes| bytes.next_multiple_of(ALIGNMENT))
    }

    fn local_bytes(&self) -> u64 {
        self.sections().iter().sum()
    }

    /// How many blocks there are across the images, the depth and the height.
    fn counts(&self) -> [u64; 3] {
        let [depth, height, _] = self.tile.counts();
        [self.shape.images.div_ceil(self.images), depth.div_ceil(self.tiles[0]), height.div_ceil(self.tiles[1])]
    }

    fn tile_count(&self) -> u64 {
        self.tiles.iter().product::<u64>() * self.images * self.shape.channels
    }

    /// How many passes the first gang needs to read a source each, and to write a target each, from the banks.
    fn conflicts(&self) -> [f64; 2] {
        let (shape, regions, [depth, height, width]) = (self.shape, self.regions(), self.tiles);
        [0, 1].map(|side| {
            let (strides, [z, y, x]) = (shape.strides[shape.source_and_target()[side]], self.tile.pitches()[side]);
            let digits = [
                (shape.channels, 1),
                (width, x * strides.along[2]),
                (height, y * strides.along[1]),
                (depth, z * regions[side].slice_stride),
                (self.images, strides.image),
            ];
            let offset = |item| {
                digits
                    .iter()
                    .fold((item, 0), |(rest, offset), (radix, pitch)| (rest / radix, offset + rest % radix * pitch))
                    .1
            };
            let cell_bytes = [shape.element_bytes(), 4][side];
            bank_passes((0..GANG.min(self.tile_count())).map(|item| offset(item) * cell_bytes)) as f64
        })
    }

    /// The slowest of four limits, with constants fitted on Hopper.
    fn seconds(&self, device: &Capabilities, [read_passes, write_passes]: [f64; 2]) -> f64 {
        let (shape, groups, tiles) = (self.shape, self.counts().iter().product::<u64>(), self.tile_count());
        let [sources, targets] = self.regions().map(|region| region.elements);
        let gangs = |work: u64| work.div_ceil(GANG) as f64;
        let (fills, flushes, instructions) =
            (gangs(sources / self.chunk()), gangs(targets / self.chunk()), 45.0 + self.tile.instructions());
        let reads =
            volume(self.tile.sources()) * if shape.is_backward() && shape.index_bytes() > 0 { 2.0 } else { 1.0 };

        // Cycles for each group. Copying costs more where a block may be several runs.
        let copying = (14.0 * fills + 16.0 * flushes) * if shape.is_deep() { 3.8 } else { 1.0 };
        let issue = (90.0 * gangs(self.items) + copying + gangs(tiles) * instructions) / 2.8;
        let passes = reads * read_passes + volume(self.tile.targets()) * write_passes;
        let local = 0.58 * gangs(tiles) * passes + 2.8 * flushes * self.chunk() as f64;
        let lifetime = 2700.0 + 2.25 * tiles.div_ceil(self.items) as f64 * instructions;
        let registers = (26.0 + 0.28 * reads + 1.3 * self.tile.registers()).min(ITEM_REGISTERS as f64);
        let by_registers = UNIT_REGISTERS as f64 / self.items as f64 / registers - 0.9;
        // The driver takes 1 KiB for each group.
        let by_local_memory = (device.most_local_bytes() + 1024) as f64 / (self.local_bytes() + 1024) as f64;
        let resident = by_registers.min(by_local_memory).max(1.0);
        let groups_each = groups.div_ceil(device.compute_units) as f64;
        let cycles = [groups_each * issue, groups_each * local, (groups_each / resident).max(1.0) * lifetime];

        // Neighbouring blocks both read the rows between them.
        let needed = shape.problem.tensors()[shape.source_and_target()[0]].elements();
        let repeated = (groups * sources).saturating_sub(needed) * shape.element_bytes();
        let memory = 0.93 * (shape.problem.bytes() + 1.4 * repeated as f64) / device.bandwidth();
        // Nothing hides the first copy in and the last copy out.
        let ends = 1200.0 / device.clock_hz;
        // Larger groups are fewer, so their phases overlap less.
        let lumpiness = if self.items > 128 && !shape.is_backward() { 1.05 } else { 1.0 };
        device.launch_seconds() + ends + lumpiness * slowest_of([slowest_of(cycles) / device.clock_hz, memory])
    }

    fn plan(&self, device: &Capabilities, variant: String) -> Result<Plan, Refusal> {
        let (shape, counts @ [_, along_depth, along_height]) = (self.shape, self.counts());
        let groups = counts.iter().product();
        needs(groups < Divisor::LIMIT, "there are 2^31 blocks or more")?;
        let [source, target] = self.regions().map(|Region { slice_stride, run_chunks, .. }| Staging {
            slice_stride: slice_stride as u32,
            run_chunks: Divisor::new(run_chunks),
        });
        let [sources, targets, _] = self.sections();
        let blocks = Blocks {
            along_height: Divisor::new(along_height),
            along_depth: Divisor::new(along_depth),
            tiles: Grid::new(1, shape.channels, 1, self.tiles)?,
            images_each: self.images as u32,
            images: shape.images as u32,
            source,
            target,
            targets_at: sources as u32,
            indices_at: (sources + targets) as u32,
        };
        let program = self.tile.program("pooling/staged.cl", true).define("CHUNK", self.chunk());
        let launch = Launch::new(program, "pool_staged", groups, self.items);
        let launch = shape.launch(launch, |launch| launch.value(blocks).local(self.local_bytes()).reversible(device));
        Ok(Plan::single(variant, launch, self.seconds(device, self.conflicts())))
    }
}
