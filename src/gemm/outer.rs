//! Products with k = 1, which have nothing to sum, and so run as a map over C at the speed of memory.

use super::Gemm;
use crate::elementwise::Operation;
use crate::runtime::{Capabilities, Plan, Program};
use crate::solver::{Problem, Refusal, Solver, needs};
use crate::tensor::DataType;

pub struct Outer;

impl Solver<Gemm> for Outer {
    fn id(&self) -> u64 {
        10
    }

    fn name(&self) -> &'static str {
        "Outer"
    }

    fn plans(&self, problem: &Gemm, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let geometry = problem.geometry();
        needs(!device.is_cpu, "a CPU's tiles are as fast")?;
        needs(geometry.k == 1, "k is not 1")?;
        needs(geometry.m * geometry.n * geometry.batch > 0, "there is nothing to multiply")?;
        needs(geometry.data_type != DataType::F64 || device.has_f64, "the device has no f64")?;
        needs([geometry.a, geometry.b, geometry.c].iter().all(|it| it.offset == 0), "a matrix is not aligned")?;
        let operation = Operation::new(Program::new("gemm/outer.cl")).wide_enough_for(geometry.data_type, device);
        Ok(vec![operation.operands(&["a", "b", "c"], &problem.operands(), 2).blending().map(device)])
    }
}
