//! GEMM on the matrix-product engine.

use super::{Gemm, Geometry};
use crate::matmul::{Digit, Engine, Matrix, Product, Splitting};
use crate::runtime::{Capabilities, Location, Plan, SCRATCH_LIMIT, Scalar};
use crate::solver::{Refusal, Solver, needs};

pub struct Tiled {
    pub id: u64,
    pub name: &'static str,
    pub engine: Engine,
    pub splitting: Splitting,
}

impl Solver<Gemm> for Tiled {
    fn id(&self) -> u64 {
        self.id
    }

    fn name(&self) -> &'static str {
        self.name
    }

    fn plans(&self, problem: &Gemm, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let Geometry { m, n, k, batch, .. } = *problem.geometry();
        needs(m.min(n).min(k).min(batch) > 0, "the product is empty")?;
        let whole = product(problem.geometry());
        let mut plans = (self.engine)(std::slice::from_ref(&whole), self.splitting, device)?;
        let likeliest_workspace = plans[0].workspace;
        if likeliest_workspace > SCRATCH_LIMIT {
            let count = likeliest_workspace.div_ceil(SCRATCH_LIMIT * 7 / 8);
            let in_panels = (self.engine)(&panels(&whole, count), self.splitting, device).unwrap_or_default();
            plans.extend(in_panels.into_iter().map(|plan| Plan { variant: plan.variant + ",panels", ..plan }));
        }
        Ok(plans)
    }
}

fn product(geometry: &Geometry) -> Product {
    let given = [geometry.a, geometry.b, geometry.c];
    let [a, b, c] = given.map(|matrix| geometry.strides(&matrix).map(|stride| stride as i64));
    let matrix = |operand: usize| {
        let misalignment = given[operand].offset * geometry.data_type.size();
        let alignment = if misalignment == 0 { Matrix::FULL_ALIGNMENT } else { misalignment };
        Matrix { alignment, ..Matrix::new(Location::operand(operand), geometry.data_type) }
    };
    Product {
        matrices: [0, 1, 2].map(matrix),
        m: vec![Digit::new(geometry.m, [a[1], 0, c[1]])],
        n: vec![Digit::new(geometry.n, [0, b[2], c[2]])],
        k: vec![Digit::new(geometry.k, [a[2], b[1], 0])],
        batch: Digit::new(geometry.batch, [a[0], b[0], c[0]]),
        bounds: Vec::new(),
        alpha: Scalar::ALPHA,
        beta: Scalar::BETA,
    }
}

/// Cuts the shorter side of C into about `count` panels, so that packing one of them fits the queue's scratch.
fn panels(whole: &Product, count: u64) -> Vec<Product> {
    const WIDEST_TILE: u64 = 256;
    let whole = if whole.m[0].length < whole.n[0].length { whole.swapped() } else { whole.clone() };
    let side = whole.n[0];
    let width = side.length.div_ceil(count).next_multiple_of(WIDEST_TILE);
    let panel = |first: u64| {
        let mut panel = whole.clone();
        panel.n[0].length = width.min(side.length - first);
        for (matrix, stride) in panel.matrices.iter_mut().zip(side.strides) {
            matrix.origin += first as i64 * stride;
        }
        panel
    };
    (0..side.length).step_by(width as usize).map(panel).collect()
}
