// The one place where results reach C: a fused stage if there is one, then scaling, blending and conversion.

#include "matmul/view.cl"

#define STAGE_WIDTH C_VECTOR
#include "fusion/epilogue.cl"

typedef STORED(OUTPUT) output_t;
typedef VECTOR(COMPUTED(INPUT), C_VECTOR) results_t;

typedef struct {
    global output_t* data;
    const Layout* layout;
    sum_t alpha;
    sum_t beta;
    FusedStage stage;
} Output;

#define OUTPUT_PARAMETERS BUFFER(c), Layout c_layout, sum_t alpha, sum_t beta STAGE_PARAMETERS
#define OPEN_OUTPUT ((Output){OPEN(output_t, c), &c_layout, alpha, beta, OPEN_STAGE})

// The offset of a row or a column of C, decoded once for all its elements. It is negative past the end.
typedef offset_t Line;

INLINE Line output_line(Output output, int side, uint index, offset_t origin) {
    const Axis* axis = &output.layout->axes[side];
    const offset_t offset = origin + offset_along(axis, FORM(C), min(index, axis->length - 1));
    return index < axis->length ? offset : -1;
}

INLINE Line output_row(Output output, uint batch, uint row) {
    return output_line(output, ROWS, row, batch_offset(output.layout, batch));
}

INLINE Line output_column(Output output, uint column) { return output_line(output, COLUMNS, column, 0); }

typedef VECTOR(STORED(OUTPUT), C_VECTOR) stored_t;

#ifdef USES_PTX
#define STORE_IF(operands) "{ .reg .pred p; setp.ne.u32 p, %1, 0; @p st.global." operands "; }" ::"l"(to), "r"((uint)wanted)

// A branch around each store would make it wait for its own operands alone, one after another.
INLINE void store_if(bool wanted, global output_t* to, stored_t value) {
    union { PACKED(OUTPUT, C_VECTOR) value; uint4 four; uint2 two; uint one; ushort half_word; } bits = {PACK(OUTPUT, C_VECTOR, value)};
    if (sizeof(value) == 16)
        __asm__ volatile(STORE_IF("v4.b32 [%0], {%2, %3, %4, %5}"), "r"(bits.four.x), "r"(bits.four.y), "r"(bits.four.z), "r"(bits.four.w));
    if (sizeof(value) == 8) __asm__ volatile(STORE_IF("v2.b32 [%0], {%2, %3}"), "r"(bits.two.x), "r"(bits.two.y));
    if (sizeof(value) == 4) __asm__ volatile(STORE_IF("b32 [%0], %2"), "r"(bits.one));
    if (sizeof(value) == 2) __asm__ volatile(STORE_IF("b16 [%0], %2"), "h"(bits.half_word));
}
#else
INLINE void store_if(bool wanted, global output_t* to, stored_t value) {
    if (wanted) STORE_STORED(OUTPUT, C_VECTOR, to, value);
}
#endif

// Stores C_VECTOR results that start at this row and column and run in C's direction. Beta 0 reads nothing.
INLINE void store_results(Output output, Line row, Line column, results_t results) {
    const bool exists = (row | column) >= 0;
    global output_t* to = ADVANCED(output_t, output.data, row + column);
    if (exists) results = run_stage(output.stage, row + column, results);
    results *= output.alpha;
    if (output.beta != 0 && exists) results += output.beta * LOAD(OUTPUT, C_VECTOR, to);
    store_if(exists, to, NARROW(OUTPUT, C_VECTOR, results));
}
