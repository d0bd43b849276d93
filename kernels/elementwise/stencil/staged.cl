// Walks strips whose cells are neighbours in memory, and start anywhere within a vector. A work-group takes whole rows,
// copies their stretch of the input in chunks, and works on the copy an element at a time.
//
// There is an output and one input, packed alike.

#include "elementwise/staging.cl"

enum { OUTPUT, INPUT };

typedef Stored_x Element;

#define CHUNK_ELEMENTS ((uint)(sizeof(Chunk) / sizeof(Element)))

#define TENSOR(name, tag, slot, access, form) OPEN(Element, name),

// The start of one of a strip's rows.
INLINE Index offset_of(const Division* division, Strip strip, Index row) {
    return strip.first.offset[INPUT] - strip.cell + row * (Index)division->cells;
}

kernel GROUP_SIZE(GROUP) void stencil(CALL_PARAMETERS, Division division) {
    local Chunk copies[2][STAGED_CHUNKS * GROUP];
    global Element* const tensors[] = {OPERANDS(TENSOR)};
    UNROLL for (int slot = 0; slot < 2; slot++) space.axis[CELLS].stride[slot] = 1, space.axis[ROWS].stride[slot] = division.cells;
    const Index group_item = (Index)get_group_id(0) * (Index)division.owners;
    const Strip first = strip_of(&space, &division, group_item);
    const Strip last = strip_of(&space, &division, min(group_item + (Index)division.owners, (Index)division.items) - 1);
    const Index start = offset_of(&division, first, sub_sat(first.top, (Index)BEFORE)) & -(Index)CHUNK_ELEMENTS;
    const Index end = offset_of(&division, last, last.bottom + AFTER) + CHUNK_ELEMENTS - 1 & -(Index)CHUNK_ELEMENTS;
    const uint read = min(end, (Index)division.elements) - start;
    const uint owned = offset_of(&division, first, first.top) - start, owned_end = offset_of(&division, last, last.bottom) - start;

    copy_in(copies[INPUT], (global uchar*)(tensors[INPUT] + start), read * sizeof(Element));
    if (beta != 0) copy_in(copies[OUTPUT], (global uchar*)(tensors[OUTPUT] + start), read * sizeof(Element));
    Strip strip = strip_of(&space, &division, group_item + (uint)get_local_id(0));
    UNROLL for (int slot = 0; slot < 2; slot++) strip.first.offset[slot] = strip.first.offset[INPUT] - start;
    barrier(CLK_LOCAL_MEM_FENCE);
    const Call call = {&space, (local Element*)copies[OUTPUT], (local Element*)copies[INPUT] SCALARS(SCALAR_VALUE)};
    if (strip.exists && get_local_id(0) < division.owners) walk_down(&call, &division, strip);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint chunk = owned / CHUNK_ELEMENTS, aligned = chunk * CHUNK_ELEMENTS;
    copy_out((global uchar*)(tensors[OUTPUT] + start + aligned), copies[OUTPUT] + chunk, (owned - aligned) * sizeof(Element),
             (owned_end - aligned) * sizeof(Element));
}
