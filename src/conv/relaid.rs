//! Lets any solver serve another layout, by transposing tensors through the workspace.

use super::Convolution;
use crate::elementwise::copy_plan;
use crate::runtime::{Capabilities, Location, Plan, Scalar};
use crate::solver::{Algorithm, Refusal, Solver, needs};
use crate::tensor::Tensor;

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
        let output = problem.direction().output();
        let slid = if output == Convolution::X { Convolution::Y } else { Convolution::X };
        let differs = |&index: &usize| !channels_last(problem, index).has_layout_of(&problem.tensors()[index]);
        // The tensor that the filter slides over gains the most, and the output the least.
        let foreign: Vec<_> = [slid, 3 - slid - output, output].into_iter().filter(differs).collect();
        needs(!foreign.is_empty(), "the tensors are channels-last already")?;
        let attempts: Vec<_> =
            (1..=foreign.len()).map(|count| self.plans_moving(&foreign[..count], problem, device)).collect();
        let refusal = attempts.iter().find_map(|attempt| attempt.as_ref().err().copied());
        let plans: Vec<_> = attempts.into_iter().flatten().flatten().collect();
        refusal.filter(|_| plans.is_empty()).map_or(Ok(plans), Err)
    }
}

impl ChannelsLast {
    fn plans_moving(
        &self,
        moved: &[usize],
        problem: &Convolution,
        device: &Capabilities,
    ) -> Result<Vec<Plan>, Refusal> {
        let (given, output) = (problem.tensors(), problem.direction().output());
        let relaid = [0, 1, 2].map(|i| if moved.contains(&i) { channels_last(problem, i) } else { given[i].clone() });
        let inner_plans = self.inner.plans(&problem.relaid(relaid.clone()), device)?;

        let (unscaled, scaled) = ([Scalar::ONE, Scalar::ZERO], [Scalar::ALPHA, Scalar::BETA]);
        let mut locations = [0, 1, 2].map(Location::operand);
        let mut before = Plan::default();
        for &index in moved {
            locations[index] = before.reserve(relaid[index].bytes());
            if index != output {
                let copy = copy_plan(&given[index], &relaid[index], device);
                before.append(copy, &[Location::operand(index), locations[index]], &unscaled);
            }
        }
        let after = moved.contains(&output).then(|| copy_plan(&relaid[output], &given[output], device));
        let names: String = moved.iter().map(|&index| ['x', 'w', 'y'][index]).collect();
        let surround = |inner: Plan| {
            let mut plan = Plan { variant: format!("{},moved={names}", inner.variant), ..before.clone() };
            plan.append(inner, &locations, if after.is_some() { &unscaled } else { &scaled });
            if let Some(after) = &after {
                plan.append(after.clone(), &[locations[output], Location::operand(output)], &scaled);
            }
            plan
        };
        Ok(inner_plans.into_iter().map(surround).collect())
    }
}

fn channels_last(problem: &Convolution, index: usize) -> Tensor {
    let tensor = &problem.tensors()[index];
    Tensor::channels_last(tensor.data_type(), tensor.lengths()).expect("the lengths are those of a valid tensor")
}
