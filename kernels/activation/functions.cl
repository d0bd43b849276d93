// The activation functions and their gradients, for a scalar or vector type T. ACTIVATION is a miopenActivationMode_t.
// a, b and g are the descriptor's alpha, beta and gamma. x, y and dy must be plain variables.

#include "common/quick_math.cl"

#ifndef ACTIVATION
#define ACTIVATION 0
#endif

#define LOGISTIC(x) FITTING(recip)(1.0f + FITTING(exp)(-x))

// Pass through
#if ACTIVATION == 0
#define ACTIVATE(T, x, a, b, g) (x)
#define GRADIENT(T, dy, x, y, a, b, g) (dy)

// Logistic
#elif ACTIVATION == 1
#define ACTIVATE(T, x, a, b, g) LOGISTIC(x)
#define GRADIENT(T, dy, x, y, a, b, g) (dy * y * (1.0f - y))

// Tanh
#elif ACTIVATION == 2
#define ACTIVATE(T, x, a, b, g) ((b) * tanh((a) * x))
#define GRADIENT(T, dy, x, y, a, b, g) (fabs(b) <= NEGLIGIBLE ? (T)0.0f : dy * (a) * ((b) - y * y * (1.0f / (b))))

// ReLU, which passes NaN on
#elif ACTIVATION == 3
#define ACTIVATE(T, x, a, b, g) (x <= 0.0f ? (T)0.0f : x)
#define GRADIENT(T, dy, x, y, a, b, g) (x > 0.0f ? dy : (T)0.0f)

// Soft ReLU, in a form that cannot overflow
#elif ACTIVATION == 4
#define ACTIVATE(T, x, a, b, g) (fmax(x, 0.0f) + FITTING(log1p)(FITTING(exp)(-fabs(x))))
#define GRADIENT(T, dy, x, y, a, b, g) (dy * LOGISTIC(x))

// Absolute value
#elif ACTIVATION == 5
#define ACTIVATE(T, x, a, b, g) fabs(x)
#define GRADIENT(T, dy, x, y, a, b, g) (x > 0.0f ? dy : -dy)

// Power
#elif ACTIVATION == 6
#define POWER_BASE(T, x, a, b) fma((T)(b), x, (T)(a))
#define ACTIVATE(T, x, a, b, g) (POWER_BASE(T, x, a, b) <= NEGLIGIBLE ? (T)0.0f : FITTING(normal_powr)(POWER_BASE(T, x, a, b), g))
#define GRADIENT(T, dy, x, y, a, b, g) \
    (POWER_BASE(T, x, a, b) <= NEGLIGIBLE ? (T)0.0f : dy * ((b) * (g)) * y / POWER_BASE(T, x, a, b))

// Clipped ReLU, which turns NaN into 0
#elif ACTIVATION == 7
#define ACTIVATE(T, x, a, b, g) fmin(fmax(x, 0.0f), a)
#define GRADIENT(T, dy, x, y, a, b, g) (x > 0.0f && x <= (a) ? dy : (T)0.0f)

// Leaky ReLU
#elif ACTIVATION == 8
#define ACTIVATE(T, x, a, b, g) (x > 0.0f ? x : (a) * x)
#define GRADIENT(T, dy, x, y, a, b, g) (x > 0.0f ? dy : (a) * dy)

// ELU
#elif ACTIVATION == 9
#define ACTIVATE(T, x, a, b, g) (x > 0.0f ? x : (a) * FITTING(expm1)(x))
#define GRADIENT(T, dy, x, y, a, b, g) (x > 0.0f ? dy : dy * (y + (a)))
#endif
