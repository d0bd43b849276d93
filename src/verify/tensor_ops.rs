use std::ops::Add;

use super::layers::set_of;
use super::{Expected, HostTensor, Oracle, Reference};
use crate::tensor_ops::{Combine, Fill, Operator, Sum, Transform};

impl Reference for Transform {
    fn oracle<'a>(&'a self, operands: &'a [HostTensor], _: &'a [f64]) -> Oracle<'a> {
        let [from, to] = self.channels();
        Box::new(move |_, at| {
            let (channel, spatial) = to.lanes().map_or((at[1], &at[2..]), |lanes| (at[1] * lanes + at[2], &at[3..]));
            let split = from.lanes().map_or(vec![channel], |lanes| vec![channel / lanes, channel % lanes]);
            let is_padding = channel >= from.lengths()[1];
            Expected::exactly(if is_padding { 0.0 } else { operands[0].at(&[&at[..1], &split, spatial].concat()) })
        })
    }
}

impl Reference for Fill {
    fn oracle<'a>(&'a self, _: &'a [HostTensor], _: &'a [f64]) -> Oracle<'a> {
        Box::new(|_, _| Expected::exactly(1.0))
    }
}

impl Reference for Sum {
    fn oracle<'a>(&'a self, operands: &'a [HostTensor], _: &'a [f64]) -> Oracle<'a> {
        let [dy, db] = [&operands[0], &operands[1]];
        Box::new(|_, at| Expected::sum(set_of(&dy.tensor, db.tensor.lengths(), at).map(|member| dy.at(&member))))
    }
}

impl Reference for Combine {
    fn oracle<'a>(&'a self, operands: &'a [HostTensor], scalars: &'a [f64]) -> Oracle<'a> {
        let combined = move |at: &[u64]| {
            let [a, b] = [0, 1].map(|index| scalars[2 + index] * operands[index].broadcast_at(at));
            match self.operator() {
                Operator::Add => Expected::sum([a, b]),
                Operator::Mul => Expected::sum([a * b]),
                Operator::Min => Expected::sum([a.min(b)]),
                Operator::Max => Expected::sum([a.max(b)]),
            }
        };
        let rows = if self.sums_rows() { operands[1].tensor.lengths()[1] } else { 0 };
        Box::new(move |_, at| (0..rows).map(|row| combined(&[0, row, at[2]])).reduce(Add::add).unwrap_or(combined(at)))
    }
}
