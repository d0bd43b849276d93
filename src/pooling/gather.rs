//! Backward pooling with windows of any size: the host's half of `kernels/pooling/gather.cl`.

use super::Pooling;
use super::shape::{Grid, Shape, group_items, seconds};
use crate::runtime::{Capabilities, Divisor, Launch, Plan};
use crate::solver::{Refusal, Solver, needs};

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
        let chunks = [depth.input, height.input, shape.chunks_in(width.input, 0, row_lanes)];
        let grid = Grid::new(shape.images, shape.channels, channel_lanes, chunks)?;
        let (count, items) = (u64::from(grid.count), group_items(device, 256));
        let program = shape
            .grid_program("pooling/gather.cl", lanes)
            .define("ITEMS", items)
            .flag("ONE_WINDOW", shape.is_one_window());
        let launch = Launch::new(program, "pool_gather", count.div_ceil(items), items);
        let strides = shape.axes.map(|axis| Divisor::new(axis.stride));
        let launch = shape.launch(launch, |launch| launch.value(grid).value(strides));

        let met = shape
            .axes
            .iter()
            .zip([1, 1, row_lanes])
            .map(|(axis, cells)| (axis.size + cells - 1).div_ceil(axis.stride).min(axis.output));
        let (windows, lanes) =
            (met.map(|count| count as f64).product::<f64>(), if device.is_cpu { 1.0 } else { lanes as f64 });
        let finding = if shape.is_one_window() { 50.0 } else { 130.0 };
        let ragged = if row_lanes > 1 && width.input % row_lanes != 0 {
            20.0 * row_lanes as f64 * (32.0 / chunks[2] as f64).min(1.0)
        } else {
            0.0
        };
        let instructions = finding + ragged + 2.0 * lanes + windows * (25.0 + 6.0 * lanes);
        Ok(vec![Plan::single("", launch, seconds(device, count, instructions, 1.05 * problem.bytes()))])
    }
}
