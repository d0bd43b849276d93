use super::{Expected, HostTensor, Oracle, Reference};
use crate::lrn::Lrn;
use crate::solver::{Access, Problem};
use crate::tensor::Dims;

const S: usize = 2;

impl Reference for Lrn {
    fn condition(&self, operands: &mut [HostTensor]) {
        if self.operands()[S].access == Access::Read {
            operands[S].make_positive();
        }
    }

    fn oracle<'a>(&'a self, operands: &'a [HostTensor], scalars: &'a [f64]) -> Oracle<'a> {
        let ([x, y, s, dy, _], &[_, _, strength, exponent, k]) = (operands, scalars) else {
            unreachable!("LRN has five operands and five scalars")
        };
        let (window, [before, after]) = (self.window(), self.window().reach());
        let around = move |at: &[u64], before: u64, after: u64| {
            window.axes().iter().fold(vec![Dims::from(at)], |cells, &axis| {
                let range = at[axis].saturating_sub(before)..(at[axis] + after + 1).min(x.tensor.lengths()[axis]);
                let moved = |cell: &Dims, to| Dims::from_vec([&cell[..axis], &[to], &cell[axis + 1..]].concat());
                cells.iter().flat_map(|cell| range.clone().map(|to| moved(cell, to))).collect()
            })
        };
        let damping = move |s: Expected| {
            let logarithm = s.through(s.value.ln(), s.value.recip()) * -exponent;
            logarithm.through(logarithm.value.exp(), logarithm.value.exp())
        };
        let weight = strength / window.area();
        Box::new(move |output, at| {
            if output > S {
                let sum = Expected::sum(around(at, after, before).iter().map(|it| dy.at(it) * y.at(it) / s.at(it)));
                return damping(s.at(at).into()) * dy.at(at) - sum * (2.0 * exponent * weight * x.at(at));
            }
            let s = Expected::sum(around(at, before, after).iter().map(|cell| x.at(cell).powi(2))) * weight + k;
            if output == S { s } else { damping(s) * x.at(at) }
        })
    }
}
