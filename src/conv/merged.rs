//! Weight gradients of narrow groups, computed as if several neighbouring groups were one.
//!
//! Each load then takes whole cache lines and each tile is full. That is worth more on tensor cores than the products
//! across groups cost, which are thrown away. The other directions would have to add them, as zeros times maybe Inf.

use super::detour::{Detour, Move};
use super::{Convolution, Direction};
use crate::runtime::{Capabilities, Plan};
use crate::tensor::Tensor;

/// On either side of a merged group.
const MOST_CHANNELS: u64 = 64;

pub struct MergedGroups {
    pub problem: Convolution,
    count: u64,
    detour: Detour,
}

impl MergedGroups {
    pub fn of(problem: &Convolution, device: &Capabilities) -> Option<Self> {
        if problem.direction() != Direction::BackwardWeights {
            return None;
        }
        let (channels, filters) = (problem.group_channels(), problem.group_filters());
        let most = MOST_CHANNELS / channels.max(filters);
        let count = (2..=most).rfind(|&count| problem.groups().is_multiple_of(count))?;

        let [x, dw, y] = problem.tensors();
        let lengths = [&[dw.lengths()[0], count * channels], &dw.lengths()[2..]].concat();
        let wide = Tensor::packed_in_order(dw.data_type(), &lengths, &x.memory_order()).ok()?;
        // The filters as [merged group][group][filter], with each group's channels `shift` further on.
        let by_groups = |tensor: &Tensor, shift: u64| {
            let (lengths, strides) = (&dw.lengths()[1..], tensor.strides());
            let group = filters * strides[0];
            let lengths = [&[problem.groups() / count, count, filters], lengths].concat();
            Tensor::new(dw.data_type(), &lengths, &[&[count * group, group + shift * strides[1]], strides].concat())
                .ok()
        };
        let (given, part) = (by_groups(dw, 0)?, by_groups(&wide, channels)?);
        let diagonal = Move { operand: Convolution::W, given, copy: wide.clone(), part };
        let detour = Detour::new(&[diagonal], Convolution::W, device);
        Some(Self { problem: problem.relaid([x.clone(), wide, y.clone()]), count, detour })
    }

    /// Turns a plan for the merged problem into one for the original.
    pub fn around(&self, plan: Plan) -> Plan {
        self.detour.around(format!("{},merged={}", plan.variant, self.count), plan)
    }
}
