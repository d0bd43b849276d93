//! Pooling on a CPU, a row at a time: the host's half of `kernels/pooling/rows.cl`.

use super::shape::{Grid, LONGEST_WINDOW, Shape, seconds};
use super::{Mode, Pooling};
use crate::runtime::{Capabilities, Launch, Plan};
use crate::solver::{Refusal, Solver, needs};

/// Even where that takes two registers: half as many trips through the short loops outweigh the spills.
const MOST_LANES: u64 = 16;

/// The cells along a window are unrolled, and its rows are summed in sequence.
const LONGEST_SLIDING_WINDOW: u64 = 32;

/// Longer lines would leave the second cache.
const MOST_LOCAL_BYTES: u64 = 1 << 20;

/// Enough to even out the cores' loads. Each item clears its own lines.
const ITEMS_PER_UNIT: u64 = 8;

pub struct Rows;

impl Solver<Pooling> for Rows {
    fn id(&self) -> u64 {
        7
    }

    fn name(&self) -> &'static str {
        "Rows"
    }

    fn plans(&self, problem: &Pooling, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        needs(device.is_cpu, "a GPU needs more items than there are rows")?;
        let shape = Shape::narrow(problem)?;
        // A global window changes with the image, and each size is a program.
        let is_global = shape.axes.iter().all(|axis| axis.output == 1);
        shape.needs_windows_up_to(if is_global { LONGEST_WINDOW } else { LONGEST_SLIDING_WINDOW })?;
        let lines = Lines::new(&shape, device)?;
        let room = MOST_LOCAL_BYTES.min(device.resident_bytes()) / 4;
        needs(lines.pitch <= room / lines.count, "a row is too long for local memory")?;
        let [depth, height, _] = shape.axes.map(|axis| if shape.is_backward() { axis.input } else { axis.output });
        let grid = Grid::new(shape.images, shape.channels / lines.channels, 1, [depth, height, 1])?;
        let rows = u64::from(grid.count);
        let rows_per_item = rows.div_ceil(ITEMS_PER_UNIT * device.compute_units);
        let program = shape.window_program("pooling/rows.cl", lines.lanes).flag("ONE_WINDOW", false);
        let launch = Launch::new(program, "pool_rows", rows.div_ceil(rows_per_item), 1);
        let launch = shape.launch(launch, |launch| {
            let launch = launch.value(grid).value(rows_per_item as u32).value(lines.channels as u32);
            launch.value(lines.pitch as u32).local(4 * lines.count * lines.pitch)
        });
        Ok(vec![Plan::single("", launch, seconds(device, rows, lines.instructions(device), problem.bytes()))])
    }
}

/// What an item keeps in local memory.
struct Lines<'a> {
    shape: &'a Shape<'a>,
    count: u64,
    /// The words in a cell of a line, and in a whole one.
    channels: u64,
    pitch: u64,
    lanes: u64,
}

impl<'a> Lines<'a> {
    fn new(shape: &'a Shape, device: &Capabilities) -> Result<Self, Refusal> {
        let width = shape.axes[2];
        let (channels, adjacent) = match () {
            _ if shape.channel_lanes(device) > 1 => (shape.channels, shape.channels),
            _ if shape.has_dense_rows() && !shape.is_channels_last() => (1, width.input.min(width.output)),
            _ => (1, 1),
        };
        needs(adjacent > 1, "neither channels nor neighbours in a row make a vector")?;
        let count = match (shape.problem.indices(), shape.is_backward()) {
            (None, _) => 1,
            (Some(_), false) => 2,
            (Some(_), true) => width.size,
        };
        let cells = (width.input + width.pad).max(width.output * width.stride) + width.size;
        let (pitch, lanes) = ((cells * channels).next_multiple_of(MOST_LANES), adjacent.min(MOST_LANES));
        Ok(Self { shape, count, channels, pitch, lanes: lanes.isolate_highest_one() })
    }

    /// For one row of the result.
    fn instructions(&self, device: &Capabilities) -> f64 {
        let (shape, [depth, height, width]) = (self.shape, self.shape.axes);
        let vectors = |cells: u64| match self.channels {
            1 => cells.div_ceil(self.lanes) as f64,
            channels => (cells * channels.div_ceil(self.lanes)) as f64,
        };
        let (taps, overlap) = (width.size as f64, (depth.size * height.size) as f64);
        let (sources, [gathered, written]) = match shape.is_backward() {
            true => (overlap / (depth.stride * height.stride) as f64, [width.output, width.input].map(vectors)),
            false => (overlap, [width.input, width.output].map(vectors)),
        };
        // For one register's worth of a source, and of a tap.
        let (per_source, per_tap) = match (shape.problem.mode(), shape.problem.indices(), shape.is_backward()) {
            (Mode::Max, None, _) => (2.0, 2.0),
            (Mode::Max, Some(_), false) => (3.0, 4.0),
            (Mode::Max, Some(_), true) => (2.0 + 1.5 * taps, 1.5),
            _ => (1.0, 1.0),
        };
        let registers = self.lanes.div_ceil(device.vector_width.max(1)) as f64;
        let spacing = if self.channels == 1 && width.stride > 2 { self.lanes as f64 } else { 0.0 };
        let spaced = if shape.is_backward() { gathered } else { written * taps } * self.count as f64;
        let gathering = gathered * (6.0 + sources * (2.0 + registers * per_source));
        // Each tap waits for the one before.
        let writing = written * (8.0 + taps * (registers * per_tap).max(2.5));
        60.0 + 4.0 * sources + gathering + writing + spaced * spacing
    }
}
