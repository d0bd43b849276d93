// Division by a kernel argument, as a multiplication that the host has prepared. Dividends must be below 2^31.

#include "common/base.cl"

typedef struct {
    uint value;
    uint multiplier;
    uint shift;
} Divisor;

#if DEVICE_IS_CPU
// PoCL builds `mul_hi` from four narrow products.
#define HIGH_PRODUCT(a, b) (uint)((ulong)(a) * (b) >> 32)
#else
#define HIGH_PRODUCT mul_hi
#endif

INLINE uint quotient(uint dividend, Divisor by) { return (HIGH_PRODUCT(dividend, by.multiplier) + dividend) >> by.shift; }

// Removes the lowest digit of a mixed-radix number and returns it.
INLINE uint take_digit(uint* number, Divisor radix) {
    uint rest = quotient(*number, radix), digit = *number - rest * radix.value;
    *number = rest;
    return digit;
}
