// Copies a tensor into one that has more channels, innermost, and gives those zeros.
//
// A work-item writes WIDTH channels of one position. Axis 0 of the space counts such vectors.

#include "common/order.cl"
#include "common/words.cl"
#include "elementwise/space.cl"

#define TO 0
#define FROM 1

typedef STORED(TYPE) Element;

kernel GROUP_SIZE(GROUP) void pad(Space space, BUFFER(to), BUFFER(from), ulong vectors, uint channels, uint is_reversed) {
    Index position = (Index)group_number(is_reversed) * GROUP + (uint)get_local_id(0);
    if (position >= (Index)vectors) return;
    const uint first = take_coordinate(&position, &space.axis[0]) * WIDTH;
    const Offsets at = advance(locate(&space, 1, RANK, position), &space, 0, 1, first);
    global const Element* from = OPEN(Element, from) + at.offset[FROM];
    Element lanes[WIDTH];
    UNROLL for (uint lane = 0; lane < WIDTH; lane++) lanes[lane] = first + lane < channels ? from[lane * (Index)space.axis[0].stride[FROM]] : 0;
    STORE_STORED(TYPE, WIDTH, OPEN(Element, to) + at.offset[TO], (VECTOR(STORED(TYPE), WIDTH))(FIRST(WIDTH, lanes)));
}
