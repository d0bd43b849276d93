// Adds the splits' partial sums in a fixed order and stores them.
//
// Partial sums lie densely in C's direction, one whole C after another, each from a multiple of four on. `sharers`
// items take turns over the splits of each four results.

#include "matmul/epilogue.cl"

typedef VECTOR(COMPUTED(INPUT), 4) quad_t;

// Where runs of C fill each other's gaps, neighbouring items take the same quad of each, so that their stores meet.
INLINE guard_t interleaved(guard_t quad, Divisor run_quads, Divisor runs) {
    if (runs.value == 1) return quad;
    uint line = quad;
    const uint run = take_digit(&line, runs), along = take_digit(&line, run_quads);
    return (line * runs.value + run) * run_quads.value + along;
}

kernel GROUP_SIZE(ITEMS) void reduce(BUFFER(partials), ulong results, uint splits, uint sharers, Divisor run_quads,
                                     Divisor runs, OUTPUT_PARAMETERS) {
    local quad_t shares[ITEMS];
    const uint item = get_local_id(0), width = ITEMS / sharers, sharer = item / width;
    const guard_t first = 4 * interleaved((guard_t)get_group_id(0) * width + item % width, run_quads, runs);

    quad_t sum = 0;
    if (first < results) {
        global const sum_t* partial = OPEN(const sum_t, partials) + first;
        _Pragma("unroll 8") for (uint split = sharer; split < splits; split += sharers)
            sum += LOAD(INPUT, 4, partial + split * (results + 3 & ~3ul));
    }
    shares[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (sharer > 0) return;
    NO_UNROLL for (uint other = 1; other < sharers; other++) sum += shares[item + other * width];

    const uint inner_length = c_layout.axes[C_ALONG_ROWS ? ROWS : COLUMNS].length;
    const uint outer_length = c_layout.axes[C_ALONG_ROWS ? COLUMNS : ROWS].length;
    const Output output = OPEN_OUTPUT;
    const sum_t sums[4] = {sum.x, sum.y, sum.z, sum.w};
    UNROLL for (uint i = 0; i < 4; i += C_VECTOR) {
        if (first + i >= results) return;
        const guard_t line = (first + i) / inner_length;
        const uint inner = first + i - line * inner_length, batch = line / outer_length, outer = line - (guard_t)batch * outer_length;
        store_results(output, output_row(output, batch, C_ALONG_ROWS ? inner : outer),
                      output_column(output, C_ALONG_ROWS ? outer : inner), (results_t)(FIRST(C_VECTOR, sums + i)));
    }
}
