use super::layers::{per_set, set_of};
use super::{Expected, HostTensor, Oracle, Reference};
use crate::softmax::Softmax;
use crate::tensor::Dims;

impl Reference for Softmax {
    fn oracle<'a>(&'a self, operands: &'a [HostTensor], _: &'a [f64]) -> Oracle<'a> {
        let (form, input) = (self.form(), &operands[0]);
        let length = |(axis, &length)| if form.sums_over(axis) { 1 } else { length };
        let sets: Dims = input.tensor.lengths().iter().enumerate().map(length).collect();
        let members = {
            let sets = sets.clone();
            move |at: &[u64]| set_of(&input.tensor, &sets, at)
        };
        let exponential = |x: Expected| x.through(x.value.exp(), x.value.exp());

        if let [y, dy, _] = operands {
            let term = move |at: Dims| dy.at(&at) * if form.logarithm { 1.0 } else { y.at(&at) };
            let sum = per_set(sets, move |at| Expected::sum(members(at).map(term)));
            return Box::new(move |_, at| {
                let [y, dy] = [y, dy].map(|operand| Expected::exactly(operand.at(at)));
                if form.logarithm { dy - exponential(y) * sum(at) } else { y * (dy - sum(at)) }
            });
        }
        let summary = per_set(sets, move |at| {
            let values = members(at).map(|member| input.at(&member));
            let maximum = values.clone().fold(f64::MIN, f64::max);
            (maximum, Expected::total(values.map(|x| exponential(Expected::exactly(x) - maximum))))
        });
        Box::new(move |_, at| {
            let (maximum, sum) = summary(at);
            let logarithm = Expected::exactly(input.at(at)) - maximum - sum.through(sum.value.ln(), sum.value.recip());
            if form.logarithm { logarithm } else { exponential(logarithm) }
        })
    }
}
