//! Direct convolution, for layers in which one side of a group has too few channels to fill a matrix tile: depthwise
//! layers, narrow groups, and the first layers of networks.

mod axis;
mod cost;
mod footprint;
mod launch;
mod patch;
mod seating;
mod side;

use std::cell::LazyCell;

use super::{Convolution, Direction};
use crate::runtime::{Capabilities, Plan};
use crate::solver::{Refusal, Solver, needs};
use crate::tensor::{DataType, Tensor};
use cost::Work;
use patch::Patch;
use seating::Seating;

/// With more channels than this on both sides of a group, tiles of a matrix product always do better.
const MOST_CHANNELS: u64 = 32;

/// Bounds the time that planning takes.
const MOST_SEATED: usize = 48;
/// How many times the best estimate another may be.
const WORTH_MEASURING: f64 = 1.25;
const MOST_PROGRAMS: usize = 4;
const SEATINGS_PER_PROGRAM: usize = 2;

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
        let mut plans: Vec<Plan> = Vec::new();
        for patch in self.best_patches(&patches) {
            let seatings = self.best_seatings(patch);
            // The first program stays first at this size too.
            let least = plans.first().map_or(0.0, |first| 1.01 * first.seconds);
            let scale = (least / seatings[0].1).max(1.0);
            plans.extend(seatings.iter().map(|(seating, seconds)| launch::plan(seating, scale * seconds)));
        }
        needs(!plans.is_empty(), "no patch suits the layer").map(|()| plans)
    }
}

impl Direct {
    /// Ranked at a typical size, so that layers of nearby sizes share their programs.
    fn best_patches<'a>(&self, patches: &'a [Patch<'a>]) -> Vec<&'a Patch<'a>> {
        let typical: Vec<_> = patches.iter().map(Patch::at_typical_size).collect();
        let mut bounds: Vec<_> = typical.iter().map(|patch| Work::of(patch).least_seconds()).enumerate().collect();
        bounds.sort_by(|a, b| a.1.total_cmp(&b.1));
        let reduction = if self.splits { patches.first().map_or(0.0, |it| it.device.launch_seconds()) } else { 0.0 };

        let mut ranked: Vec<(&Patch, f64)> = Vec::new();
        for (index, least) in bounds.into_iter().take(MOST_SEATED) {
            if ranked.first().is_some_and(|first| least + reduction > WORTH_MEASURING * first.1) {
                break;
            }
            let patch = &patches[index];
            if Seating::shapes(patch).any(|shape| shape.in_rounds(self.splits).next().is_some()) {
                let seconds = self.seatings(&typical[index]).map(|it| it.1).fold(f64::INFINITY, f64::min);
                ranked.insert(ranked.partition_point(|it| it.1 <= seconds), (patch, seconds));
            }
        }
        // The estimates compare patches of different sizes worst, so the runners-up differ in size.
        let size = |patch: &Patch| patch.multiplies().ilog2();
        let mut best: Vec<&Patch> = Vec::new();
        for (patch, _) in ranked {
            if best.len() < 2 || best.len() < MOST_PROGRAMS && best.iter().all(|other| size(other) != size(patch)) {
                best.push(patch);
            }
        }
        best
    }

    /// With the seconds that each takes.
    fn seatings<'a>(&self, patch: &'a Patch) -> impl Iterator<Item = (Seating<'a>, f64)> {
        let (splits, unseated) = (self.splits, Work::of(patch));
        Seating::shapes(patch).flat_map(move |shape| {
            let work = LazyCell::new(move || unseated.seated(&shape));
            shape.in_rounds(splits).map(move |seating| (seating, work.seconds(&seating)))
        })
    }

    fn best_seatings<'a>(&self, patch: &'a Patch) -> Vec<(Seating<'a>, f64)> {
        let mut timed: Vec<_> = self.seatings(patch).collect();
        timed.sort_by(|a, b| a.1.total_cmp(&b.1));
        // Plans that the estimates cannot tell apart should differ in both shape and rounds.
        let likeness = |index: usize| {
            let (it, earlier) = (timed[index].0, timed[..index].iter().map(|(seating, _)| seating));
            let alike = |other: &Seating| {
                usize::from((other.adjacent, other.slots) == (it.adjacent, it.slots))
                    + usize::from(other.rounds == it.rounds)
            };
            earlier.map(alike).sum::<usize>()
        };
        let mut order: Vec<_> = (0..timed.len()).collect();
        order.sort_by_key(|&index| likeness(index));
        order.into_iter().take(SEATINGS_PER_PROGRAM).map(|index| timed[index]).collect()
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
