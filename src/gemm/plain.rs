//! The solver that takes every GEMM, empty ones included.

use super::{Gemm, Geometry};
use crate::runtime::{Capabilities, Launch, Location, Plan, Program, Scalar};
use crate::solver::{Refusal, Solver, needs};
use crate::tensor::DataType;

pub struct Plain;

impl Solver<Gemm> for Plain {
    fn id(&self) -> u64 {
        1
    }

    fn name(&self) -> &'static str {
        "Plain"
    }

    fn plans(&self, problem: &Gemm, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let geometry = problem.geometry();
        let Geometry { data_type, m, n, k, batch, a, b, c, .. } = *geometry;
        needs(data_type != DataType::F64 || device.has_f64, "the device has no f64")?;
        let results = m * n * batch;
        if results == 0 {
            return Ok(vec![Plan::new("empty")]);
        }
        let group_size = device.max_work_group.min(64);
        let groups = results.div_ceil(group_size).min(device.compute_units * 1024);
        let mut launch =
            Launch::new(Program::new("gemm/plain.cl").define("TYPE", data_type), "multiply", groups, group_size);
        for (operand, matrix) in [a, b, c].iter().enumerate() {
            launch = launch.buffer(Location::operand(operand)).value(geometry.strides(matrix));
        }
        launch = launch.value([batch, m, n]).value(k);
        launch = match data_type {
            DataType::F64 => launch.double(Scalar::ALPHA).double(Scalar::BETA),
            _ => launch.float(Scalar::ALPHA).float(Scalar::BETA),
        };
        // Every multiply-add waits for two loads that may each miss the cache.
        let busy_items = results.max(device.compute_units * group_size * 4);
        let seconds = device.launch_seconds() + device.roofline(0.0, 16.0 * busy_items as f64 * (k + 1) as f64);
        Ok(vec![Plan::single("", launch, seconds)])
    }
}
