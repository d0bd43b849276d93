// An index space that several tensors share. `src/elementwise/space.rs` builds it.
//
//   RANK, OPERAND_COUNT    the axes, innermost first, and the tensors
//   WIDE                   whether indices need 64 bits

#include "common/divisor.cl"

#if WIDE
typedef ulong Index;
#else
typedef uint Index;
#endif

typedef struct {
    Divisor divisor;
    ulong length;
    // 0 where an operand is broadcast.
    ulong stride[OPERAND_COUNT];
} Axis;

typedef struct {
    Axis axis[RANK];
} Space;

// One element of every operand.
typedef struct {
    Index offset[OPERAND_COUNT];
} Offsets;

// Removes the coordinate along `axis` from an index and returns it.
INLINE Index take_coordinate(Index* index, const Axis* axis) {
#if WIDE
    Index rest = *index / axis->length, coordinate = *index - rest * axis->length;
    *index = rest;
    return coordinate;
#else
    return take_digit(index, axis->divisor);
#endif
}

// Moves from `origin` to the element that `index` counts to along the axes from `first` up to `end`.
INLINE Offsets advance(Offsets origin, const Space* space, int first, int end, Index index) {
    UNROLL for (int axis = 0; axis < RANK; axis++) {
        if (axis < first || axis >= end) continue;
        Index coordinate = axis + 1 == end ? index : take_coordinate(&index, &space->axis[axis]);
        UNROLL for (int operand = 0; operand < OPERAND_COUNT; operand++)
            origin.offset[operand] += coordinate * (Index)space->axis[axis].stride[operand];
    }
    return origin;
}

INLINE Offsets locate(const Space* space, int first, int end, Index index) {
    Offsets origin = {{0}};
    return advance(origin, space, first, end, index);
}
