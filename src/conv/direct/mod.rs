//! Direct convolution, for layers in which one side of a group has too few channels to fill a matrix tile: depthwise
//! layers, narrow groups, and the first layers of networks.

mod axis;
mod choice;
mod cost;
mod footprint;
mod launch;
mod patch;
mod seating;
mod side;

use super::{Convolution, Direction};
use crate::runtime::{Capabilities, Plan};
use crate::solver::{Refusal, Solver, needs};
use crate::tensor::{DataType, Tensor};
use patch::Patch;

/// With more channels than this on both sides of a group, tiles of a matrix product always do better.
const MOST_CHANNELS: u64 = 32;

pub struct Direct {
    pub id: u64,
    pub name: &'static str,
    /// Whether several groups share a weight gradient's sum, through the workspace.
    pub splits: bool,
}

impl Solver<Convolution> for Direct {
    fn id(&self) -> u64 {
        self.id
    }

    fn name(&self) -> &'static str {
        self.name
    }

    fn plans(&self, problem: &Convolution, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        needs(problem.data_type() != DataType::I8, "integers have no direct kernel")?;
        let is_gradient = problem.direction() == Direction::BackwardWeights;
        needs(is_gradient || !self.splits, "only weight gradients are split")?;
        needs(problem.group_channels().min(problem.group_filters()) <= MOST_CHANNELS, "the groups are wide")?;
        needs(offsets_are_narrow(problem), "an image or the filter nears 2^31 elements")?;

        let patches = Patch::all(problem, device);
        let chosen = choice::best_seatings(&patches, self.splits);
        needs(!chosen.is_empty(), "no patch suits the layer")?;
        Ok(chosen.iter().map(|(seating, seconds)| launch::plan(seating, *seconds)).collect())
    }
}

/// Kernels address everything but the batch in 32 bits, cells in the padding and pixels past the edge included.
fn offsets_are_narrow(problem: &Convolution) -> bool {
    const LIMIT: u128 = 1 << 31;
    let reach = |tensor: &Tensor| {
        let spatial = problem.axes().into_iter().zip(&tensor.strides()[2..]).map(|(axis, &stride)| {
            let patch = if axis.input == 1 && axis.output == 1 { 0 } else { patch::LONGEST_SIDE * axis.stride };
            let positions = axis.input.max(axis.output * axis.stride) + 2 * axis.pad;
            (u128::from(positions - 1) + u128::from(patch + axis.taps - 1) * u128::from(axis.dilation))
                * u128::from(stride)
        });
        spatial.sum::<u128>() + u128::from((tensor.lengths()[1] - 1) * tensor.strides()[1])
    };
    let [x, w, y] = problem.tensors();
    reach(x).max(reach(y)).max(w.span().into()).max(w.elements().into()) < LIMIT
}
