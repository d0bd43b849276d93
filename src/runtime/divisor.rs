//! Division by multiplication: the host's half of `kernels/common/divisor.cl`.

use bytemuck::{Pod, Zeroable};

/// Divides any dividend below 2^31 exactly.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Divisor {
    value: u32,
    multiplier: u32,
    shift: u32,
}

impl Divisor {
    /// Dividends and divisors must stay below this.
    pub const LIMIT: u64 = 1 << 31;

    pub fn new(value: u64) -> Self {
        assert!((1..Self::LIMIT).contains(&value), "divisor {value} is out of range");
        let shift = value.next_power_of_two().trailing_zeros();
        // The reciprocal, rounded up to 33 bits. Its leading 1 is implied.
        let multiplier = (1_u64 << (32 + shift)).div_ceil(value) as u32;
        Self { value: value as u32, multiplier, shift }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotients_are_exact_at_the_edges() {
        let mut random = fastrand::Rng::with_seed(1);
        let values = (1..300).chain((0..3000).map(|i| 1 + (random.u64(..Divisor::LIMIT - 1) >> (i % 31))));
        for value in values {
            let divisor = Divisor::new(value);
            let last_multiple = (Divisor::LIMIT - 1) / value * value;
            for dividend in [0, value - 1, value, last_multiple - 1, last_multiple, Divisor::LIMIT - 1] {
                let quotient = (((dividend * u64::from(divisor.multiplier)) >> 32) + dividend) >> divisor.shift;
                assert_eq!(quotient, dividend / value, "{dividend} / {value}");
            }
        }
    }
}
