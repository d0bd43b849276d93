//! Small windows over packed tensors, through local memory: the host's half of `kernels/pooling/staged.cl`.

use bytemuck::{Pod, Zeroable};

use super::shape::{Grid, Shape, Strides, group_items, seconds};
use super::tile::Tile;
use super::{Axis, Pooling};
use crate::runtime::{Capabilities, Divisor, Launch, Plan};
use crate::solver::{Refusal, Solver, needs};

/// The largest chunk: eight 64-bit indices.
const ALIGNMENT: u64 = 64;

const LONG_ROW_BYTES: u64 = 1536;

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
        let mut plans = plans_for(&shape, device, [&[1, 2, 4], &[1, 2, 4, 5, 7], &[1, 2, 3, 5]], "")?;
        // A block spans whole rows, so long ones are better cut as if they were slices.
        let row_bytes = shape.strides[Pooling::X].along[1] * shape.element_bytes();
        if !shape.is_deep() && row_bytes >= LONG_ROW_BYTES {
            let sideways = shape.sideways().packed()?;
            plans.extend(plans_for(&sideways, device, [&[1, 2, 4], &[1, 3, 7], &[1]], " sideways")?);
        }
        needs(!plans.is_empty(), "the rows do not fit in local memory").map(|()| plans)
    }
}

/// For each tile and each size of group, the best block.
fn plans_for(shape: &Shape, device: &Capabilities, steps: [&[u64]; 3], suffix: &str) -> Result<Vec<Plan>, Refusal> {
    let mut plans = Vec::new();
    for tile in Tile::all(shape, device, steps, 1)? {
        for (items, kilobytes) in [(128, 12), (128, 24), (256, 44)] {
            let (items, budget) = (group_items(device, items), device.local_bytes.min(kilobytes << 10));
            let blocks = Block::all(shape, tile, items, budget);
            let best = blocks.map(|block| (block.seconds(device), block)).min_by(|a, b| a.0.total_cmp(&b.0));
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
        let even = |whole: u64| (1..=whole).filter(move |&length| whole.div_ceil(whole.div_ceil(length)) == length);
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
        let target = shape.problem.output();
        [region(1 - target, whole.sources()), region(target, whole.targets())]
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

    fn seconds(&self, device: &Capabilities) -> f64 {
        let (shape, groups) = (self.shape, self.counts().iter().product::<u64>());
        let tiles = self.tiles.iter().product::<u64>() * self.images * shape.channels;
        let [sources, targets] = self.regions().map(|region| region.elements);
        // Items run in gangs, and a gang with one busy item takes as long as a full one.
        let shared = |work: u64| work.next_multiple_of(32) as f64 / self.items as f64;
        let copies = 14.0 * shared(sources / self.chunk()) + 36.0 * shared(targets / self.chunk());
        let instructions = 110.0 + copies + shared(tiles) * (45.0 + self.tile.instructions(device));
        // The rows that two blocks share come from the cache the second time.
        let repeated = (groups * sources * shape.element_bytes()) as f64
            - shape.problem.tensors()[1 - shape.problem.output()].bytes() as f64;
        seconds(device, groups * self.items, instructions, shape.problem.bytes() + 0.3 * repeated.max(0.0))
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
        let program = self.tile.program("pooling/staged.cl", self.items, true).define("CHUNK", self.chunk());
        let launch = Launch::new(program, "pool_staged", groups, self.items);
        let launch = shape.launch(launch, |launch| launch.value(blocks).local(self.local_bytes()));
        Ok(Plan::single(variant, launch, self.seconds(device)))
    }
}
