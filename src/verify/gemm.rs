use super::{Expected, HostTensor, Oracle, Reference};
use crate::gemm::Gemm;

impl Reference for Gemm {
    fn oracle<'a>(&'a self, operands: &'a [HostTensor], _: &'a [f64]) -> Oracle<'a> {
        let geometry = self.geometry();
        let element = move |operand: &HostTensor, strides: [u64; 3], at: [u64; 3]| {
            operand.at_offset(strides[0] * at[0] + strides[1] * at[1] + strides[2] * at[2])
        };
        let (a, b) = (geometry.strides(&geometry.a), geometry.strides(&geometry.b));
        Box::new(move |_, at| {
            let term = |k| element(&operands[0], a, [at[0], at[1], k]) * element(&operands[1], b, [at[0], k, at[2]]);
            Expected::sum((0..geometry.k).map(term))
        })
    }
}
