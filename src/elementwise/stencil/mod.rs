//! Plans for `kernels/elementwise/stencil.cl`.

mod cost;
mod flat;
mod lines;
mod march;

use super::operation::Lanes;
use super::space::Space;
use super::{Operation, VECTOR_BYTES};
use crate::runtime::{Capabilities, Launch, Plan, Program};

/// How long before its use x is prefetched. On an H100, half to twice as long does as well.
const LEAD_SECONDS: f64 = 1e-6;

/// What the mechanism must know about a kernel file.
#[derive(Clone, Copy, Debug)]
pub struct Stencil<'a> {
    /// The window's one or two axes.
    pub axes: &'a [usize],
    /// The cells before and after its centre, along each.
    pub reach: [u64; 2],
    /// The tensors that a term reads.
    pub inputs: u64,
    pub outputs: u64,
}

/// A stencil laid out for one device.
struct Layout<'a> {
    operation: &'a Operation,
    stencil: Stencil<'a>,
    device: &'a Capabilities,
    /// The window's axes are whole in it, and the others merged where they can be.
    space: Space,
    /// Which axes of the space those are, innermost first.
    window: Vec<usize>,
}

impl Operation {
    /// Ways to call the kernel file's `compute` with the sum of its `term` over a window.
    pub fn stencil(&self, stencil: Stencil, device: &Capabilities) -> Vec<Plan> {
        let of_window = stencil.axes.iter().map(|&axis| (true, self.space(|other| other == axis).axes.remove(0)));
        let others = self.space(|axis| !stencil.axes.contains(&axis)).axes.into_iter().map(|axis| (false, axis));
        let mut all = Vec::from_iter(of_window.chain(others));
        all.sort_by_key(|(_, axis)| (axis.length == 1, axis.strides[0]));
        let mut window = Vec::from_iter((0..all.len()).filter(|&place| all[place].0));
        // An axis of one cell adds nothing to the sums.
        if window.len() == 2 && all[window[1]].1.length == 1 {
            window.pop();
        }
        let space = Space { axes: all.into_iter().map(|(_, axis)| axis).collect() };
        let farthest = window.iter().map(|&axis| space.axes[axis].length.next_power_of_two()).fold(8, u64::max);
        let stencil = Stencil { reach: stencil.reach.map(|cells| cells.min(farthest)), ..stencil };
        let layout = Layout { operation: self, stencil, device, space, window };
        [layout.plans_by_lines(), layout.flat_plans(), layout.marching_plans()].concat()
    }
}

impl Layout<'_> {
    /// The window's cells beside its centre, along one axis.
    fn margin(&self) -> u64 {
        self.stencil.reach.iter().sum()
    }

    /// The same along the inner of two axes.
    fn side_margin(&self) -> u64 {
        self.side_axis().map_or(0, |_| self.margin())
    }

    /// The elements of the widest vector.
    fn width(&self) -> u64 {
        VECTOR_BYTES / self.operation.element_bytes()
    }

    /// One axis of all elements, on a GPU whose tensors are packed alike.
    fn packed_space(&self) -> Option<Space> {
        let flat = self.operation.space(|_| true);
        let is_packed = matches!(&flat.axes[..], [only] if only.strides.iter().all(|&stride| stride == 1));
        (is_packed && !self.device.is_cpu).then_some(flat)
    }

    /// Adds the kernel's `Pace`, and its order.
    fn paced(&self, launch: Launch, wants_prefetch: bool) -> Launch {
        let (operation, groups) = (self.operation, launch.groups[0]);
        let x = operation.tensor_named("x");
        let prefetches = wants_prefetch && x.is_packed() && x.has_layout_of(&operation.bindings[0].tensor);
        let lead = if prefetches { (LEAD_SECONDS * self.device.bandwidth() / operation.bytes()).min(1.0) } else { 1.0 };
        let slice = ((x.bytes() / VECTOR_BYTES) << 16) / groups;
        launch.values(&[slice as u32, (lead * groups as f64) as u32]).reversible(self.device)
    }

    fn program(&self, method: &str, space: &Space, width: u64, lanes: impl Fn(usize) -> Lanes) -> Program {
        let [before, after] = self.stencil.reach;
        let program = self.operation.program(space, width, lanes).flag(method, true);
        program.define("INPUTS", self.stencil.inputs).define("BEFORE", before).define("AFTER", after)
    }
}
