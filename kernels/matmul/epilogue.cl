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

// A row or a column of C, decoded once for all its elements.
typedef struct __attribute__((aligned(2 * sizeof(offset_t)))) {
    offset_t offset;
    int exists;
} Line;

INLINE Line output_line(Output output, int side, uint index) {
    const Axis* axis = &output.layout->axes[side];
    return (Line){offset_along(axis, FORM(C), min(index, axis->length - 1)), index < axis->length};
}

INLINE Line output_row(Output output, uint batch, uint row) {
    Line line = output_line(output, ROWS, row);
    return (Line){line.offset + batch_offset(output.layout, batch), line.exists};
}

INLINE Line output_column(Output output, uint column) { return output_line(output, COLUMNS, column); }

// Stores C_VECTOR results that start at this row and column and run in C's direction.
INLINE void store_results(Output output, Line row, Line column, results_t results) {
    if (row.exists && column.exists) {
        results = run_stage(output.stage, row.offset + column.offset, results);
        BLEND(OUTPUT, C_VECTOR, output.data + (row.offset + column.offset), results, output.alpha, output.beta);
    }
}
