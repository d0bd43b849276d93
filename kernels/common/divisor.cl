// Division by a kernel argument, as a multiplication that the host has prepared. Dividends must be below 2^31.

#include "common/base.cl"

typedef struct {
    uint value;
    uint multiplier;
    uint shift;
} Divisor;

INLINE uint quotient(uint dividend, Divisor by) { return (mul_hi(dividend, by.multiplier) + dividend) >> by.shift; }

// Removes the lowest digit of a mixed-radix number and returns it.
INLINE uint take_digit(uint* number, Divisor radix) {
    uint rest = quotient(*number, radix), digit = *number - rest * radix.value;
    *number = rest;
    return digit;
}
