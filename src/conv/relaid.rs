//! Lets any solver serve another layout, by transposing tensors through the workspace.

use super::detour::{Detour, Move};
use super::{Convolution, Direction};
use crate::runtime::{Capabilities, Plan};
use crate::solver::{Algorithm, Refusal, Solver, needs};
use crate::tensor::Tensor;

/// A near tie goes to the plan that needs no copies, with their programs and their workspace.
const HANDICAP: f64 = 1.08;

/// Hands `inner` channels-last tensors, in which the channels make long aligned vectors whatever the window does.
pub struct ChannelsLast {
    pub id: u64,
    pub name: &'static str,
    pub inner: &'static dyn Solver<Convolution>,
}

impl Solver<Convolution> for ChannelsLast {
    fn id(&self) -> u64 {
        self.id
    }

    fn name(&self) -> &'static str {
        self.name
    }

    fn algorithm(&self) -> Algorithm {
        self.inner.algorithm()
    }

    fn plans(&self, problem: &Convolution, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let mut attempts: Vec<[Tensor; 3]> = Vec::new();
        for tensors in paddings(problem).into_iter().flat_map(|channels| layouts(problem, channels)) {
            if &tensors != problem.tensors() && !attempts.contains(&tensors) {
                attempts.push(tensors);
            }
        }
        needs(!attempts.is_empty(), "the tensors are channels-last already")?;
        let attempts = Vec::from_iter(attempts.into_iter().map(|tensors| self.plans_on(tensors, problem, device)));
        let refusal = attempts.iter().find_map(|attempt| attempt.as_ref().err().copied());
        let plans: Vec<_> = attempts.into_iter().flatten().flatten().collect();
        refusal.filter(|_| plans.is_empty()).map_or(Ok(plans), Err)
    }
}

impl ChannelsLast {
    fn plans_on(
        &self,
        tensors: [Tensor; 3],
        problem: &Convolution,
        device: &Capabilities,
    ) -> Result<Vec<Plan>, Refusal> {
        let pairs = problem.tensors().iter().zip(&tensors).enumerate().filter(|(_, (given, copy))| given != copy);
        let moves =
            Vec::from_iter(pairs.map(|(operand, (given, copy))| Move::new(operand, given.clone(), copy.clone())));
        let plans = self.inner.plans(&problem.relaid(tensors), device)?;

        // A capital stands for a copy with padded channels.
        let letter = |it: &Move| if it.is_padded() { ['X', 'W', 'Y'][it.operand] } else { ['x', 'w', 'y'][it.operand] };
        let names = String::from_iter(moves.iter().map(letter));
        let detour = Detour::new(&moves, problem.direction().output(), device);
        let around = |inner: Plan| {
            let plan = detour.around(format!("{},moved={names}", inner.variant), inner);
            Plan { seconds: HANDICAP * plan.seconds, ..plan }
        };
        Ok(plans.into_iter().map(around).collect())
    }
}

/// The channels of x and of y to try. Lone 16-bit elements load slowly, so it pays to pad the factors to whole vectors.
fn paddings(problem: &Convolution) -> Vec<[u64; 2]> {
    let given @ [channels, filters] =
        [Convolution::X, Convolution::Y].map(|index| problem.tensors()[index].lengths()[1]);
    if problem.groups() > 1 || problem.data_type().size() != 2 {
        return vec![given];
    }
    let padded @ [more_channels, more_filters] =
        given.map(|count| count.next_multiple_of(count.next_power_of_two().min(8)));
    match problem.direction() {
        Direction::Forward => vec![given, [more_channels, filters]],
        Direction::BackwardData => vec![given, [channels, more_filters]],
        Direction::BackwardWeights => vec![given, [more_channels, filters], padded],
    }
}

/// x, w and y with these channels, and with more and more of them channels-last.
fn layouts(problem: &Convolution, [channels, filters]: [u64; 2]) -> impl Iterator<Item = [Tensor; 3]> {
    let output = problem.direction().output();
    let slid = if output == Convolution::X { Convolution::Y } else { Convolution::X };
    // The tensor that the filter slides over gains the most, and the output the least.
    let order = [slid, 3 - slid - output, output];
    let leading = [[problem.batch(), channels], [filters, channels / problem.groups()], [problem.batch(), filters]];
    (1..=3).filter_map(move |count| {
        let mut tensors = problem.tensors().clone();
        for (index, tensor) in tensors.iter_mut().enumerate() {
            let lengths = [&leading[index], &tensor.lengths()[2..]].concat();
            let copy = Tensor::channels_last(tensor.data_type(), &lengths).ok()?;
            if lengths != tensor.lengths() || order[..count].contains(&index) && !copy.has_layout_of(tensor) {
                *tensor = copy;
            }
        }
        Some(tensors)
    })
}
