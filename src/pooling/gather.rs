//! Backward pooling with windows of any size: the host's half of `kernels/pooling/gather.cl`.

use super::Pooling;
use super::shape::{Grid, Shape, seconds};
use crate::runtime::{Capabilities, Divisor, Launch, Plan};
use crate::solver::{Refusal, Solver, needs};

/// The most chunks that an item of a GPU writes, and the items that a compute unit needs before that pays.
const BATCH: u64 = 8;
const ITEMS_TO_FILL: u64 = 4096;

pub struct Gather;

impl Solver<Pooling> for Gather {
    fn id(&self) -> u64 {
        5
    }

    fn name(&self) -> &'static str {
        "Gather"
    }

    fn plans(&self, problem: &Pooling, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let shape = Shape::narrow(problem)?.with_long_rows();
        needs(shape.is_backward(), "it only pools backward")?;
        let [depth, height, width] = shape.axes;
        let lanes = shape.channel_or_row_lanes(device, width.input);
        let (channel_lanes, row_lanes) = if shape.is_channels_last() { (lanes, 1) } else { (1, lanes) };
        let row_chunks = shape.chunks_in(width.input, 0, row_lanes);
        let grid_of =
            |row_items| Grid::new(shape.images, shape.channels, channel_lanes, [depth.input, height.input, row_items]);
        let spare = u64::from(grid_of(row_chunks)?.count) / (ITEMS_TO_FILL * device.compute_units);
        // Items that run along a row must still write whole cache lines together.
        let fewest = if shape.is_channels_last() { 1 } else { row_chunks.min(16) };
        let row_items = row_chunks.div_ceil(if device.is_cpu { 1 } else { spare.clamp(1, BATCH) }).max(fewest);
        let grid = grid_of(row_items)?;
        let (count, items) = (u64::from(grid.count), device.group_size(256));
        let program = shape
            .grid_program("pooling/gather.cl", lanes)
            .define("ITEMS", items)
            .flag("ONE_WINDOW", shape.is_one_window());
        let launch = Launch::new(program, "pool_gather", count.div_ceil(items), items);
        let strides = shape.axes.map(|axis| Divisor::new(axis.stride));
        let launch = shape.launch(launch, |launch| launch.value(grid).value(strides).reversible(device));

        let met = shape
            .axes
            .iter()
            .zip([1, 1, row_lanes])
            .map(|(axis, cells)| (axis.size + cells - 1).div_ceil(axis.stride).min(axis.output));
        let (windows, lanes) =
            (met.map(|count| count as f64).product::<f64>(), if device.is_cpu { 1.0 } else { lanes as f64 });
        // A row's two ends go lane by lane. On a GPU, the items beside theirs wait for them.
        let ragged = match () {
            _ if row_lanes == 1 || width.input % row_lanes == 0 => 0.0,
            _ if device.is_cpu => 4.0 * row_lanes as f64 / row_chunks as f64,
            _ => 20.0 * row_lanes as f64 * (32.0 / row_chunks as f64).min(1.0),
        };
        let gathering = if shape.is_one_window() { lanes } else { 60.0 + windows * (25.0 + 6.0 * lanes) };
        let setup = if device.is_cpu && shape.is_one_window() { 20.0 } else { 120.0 };
        let instructions = setup + row_chunks.div_ceil(row_items) as f64 * (10.0 + ragged + 3.0 * lanes + gathering);
        Ok(vec![Plan::single("", launch, seconds(device, count, instructions, 1.05 * problem.bytes()))])
    }
}
