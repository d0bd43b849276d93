//! The solver that takes every convolution.

use super::{Convolution, SpatialAxis};
use crate::runtime::{Capabilities, Launch, Location, Plan, Program, Scalar};
use crate::solver::{Refusal, Solver};
use crate::tensor::DataType;

pub struct Plain;

impl Solver<Convolution> for Plain {
    fn id(&self) -> u64 {
        1
    }

    fn name(&self) -> &'static str {
        "Plain"
    }

    fn plans(&self, problem: &Convolution, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let (tensors, output) = (problem.tensors(), problem.direction().output());
        let program = Program::new("conv/plain.cl")
            .define("DIRECTION", problem.direction() as u8)
            .define("INPUT", problem.data_type())
            .define("OUTPUT", tensors[output].data_type())
            .flag("INTEGERS", problem.data_type() == DataType::I8);

        let mut shape: Vec<u64> = tensors.iter().flat_map(|tensor| tensor.strides()).copied().collect();
        shape.extend(tensors[output].lengths());
        for SpatialAxis { input, taps, output, pad, stride, dilation } in problem.axes() {
            shape.extend([input, taps, output, pad, stride, dilation]);
        }
        shape.extend([problem.batch(), problem.group_channels(), problem.group_filters()]);

        let (results, group_size) = (tensors[output].elements(), device.max_work_group.min(64));
        let groups = results.div_ceil(group_size).min(device.compute_units * 1024);
        let operands = (0..3).filter(|&operand| operand != output).chain([output]).map(Location::operand);
        let launch = operands.fold(Launch::new(program, "convolve", groups, group_size), Launch::buffer);
        let launch = launch.values(&shape).value(results).float(Scalar::ALPHA).float(Scalar::BETA);

        // Every multiply-add waits for two loads that may each miss the cache.
        let busy_items = results.max(device.compute_units * group_size * 4) as f64;
        let terms = problem.flops() / 2.0 / results as f64;
        let seconds = 8.0 * device.launch_seconds() + device.roofline(0.0, 32.0 * busy_items * (terms + 8.0));
        Ok(vec![Plan::single("", launch, seconds)])
    }
}
