// Adds the splits' partial sums in a fixed order and stores them.
//
// Partial sums lie densely in C's direction, one whole C after another. `sharers` items take turns over the splits of
// each vector of results.

#include "matmul/epilogue.cl"

kernel GROUP_SIZE(ITEMS) void reduce(BUFFER(partials), ulong results, uint splits, uint sharers, OUTPUT_PARAMETERS) {
    local results_t shares[ITEMS];
    const uint item = get_local_id(0), width = ITEMS / sharers, sharer = item / width;
    const guard_t first = ((guard_t)get_group_id(0) * width + item % width) * C_VECTOR;

    results_t sum = 0;
    if (first < results) {
        global const sum_t* partial = OPEN(const sum_t, partials) + first;
        _Pragma("unroll 8") for (uint split = sharer; split < splits; split += sharers)
            sum += LOAD(INPUT, C_VECTOR, partial + split * results);
    }
    shares[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (sharer > 0 || first >= results) return;
    for (uint other = 1; other < sharers; other++) sum += shares[item + other * width];

    const uint inner_length = c_layout.axes[C_ALONG_ROWS ? ROWS : COLUMNS].length;
    const uint outer_length = c_layout.axes[C_ALONG_ROWS ? COLUMNS : ROWS].length;
    const guard_t line = first / inner_length;
    const uint inner = first - line * inner_length, batch = line / outer_length, outer = line - (guard_t)batch * outer_length;
    const Output output = OPEN_OUTPUT;
    store_results(output, output_row(output, batch, C_ALONG_ROWS ? inner : outer),
                  output_column(output, C_ALONG_ROWS ? outer : inner), sum);
}
