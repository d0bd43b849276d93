//! The solver that takes every pooling.

use super::Pooling;
use super::shape::{Shape, seconds};
use crate::runtime::{Capabilities, Launch, Plan};
use crate::solver::{Refusal, Solver};

pub struct Plain;

impl Solver<Pooling> for Plain {
    fn id(&self) -> u64 {
        1
    }

    fn name(&self) -> &'static str {
        "Plain"
    }

    fn plans(&self, problem: &Pooling, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let shape = Shape::new(problem);
        let (results, items) = (problem.tensors()[problem.output()].elements(), device.group_size(64));
        let groups = results.div_ceil(items).min(device.compute_units * 1024);
        let launch = Launch::new(shape.program("pooling/plain.cl", 1), "pool_plain", groups, items);
        let launch = shape.launch(launch, |launch| launch.value(shape.channels).value(results));
        let cells: f64 = shape.axes.iter().map(|axis| (axis.output * axis.size.min(axis.input)) as f64).product();
        let instructions = 1000.0 + 200.0 * cells * shape.planes() as f64 / results as f64;
        Ok(vec![Plan::single(
            "",
            launch,
            device.launch_seconds() + seconds(device, results, instructions, problem.bytes()),
        )])
    }
}
