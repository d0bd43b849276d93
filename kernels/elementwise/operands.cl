// How an operation reaches its tensors and scalars, which the host lists by name:
//
//   OPERANDS(X)    X(name, type tag, slot, access, form) for each tensor
//   SCALARS(X)     X(name) for each scalar
//   REAL, WIDTH    the type of the arithmetic, and how many elements a work-item handles at once
//
// For a tensor `x`, an operation may call:
//
//   get_x, put_x, blend_x     WIDTH elements as Values
//   fetch_x, stash_x          the same as they lie in memory; widen_x turns those into Values
//   read_x, write_x           one element

#include "common/narrowing.cl"
#include "common/order.cl"
#include "common/prefetch.cl"
#include "elementwise/space.cl"

typedef VECTOR(REAL, WIDTH) Values;

// Only the negative zero leaves every float as it is, so that its addition is compiled away.
#define NOTHING -0.0f

// A walk down columns touches more rows than a CPU's own prefetcher follows. The next work-item takes the next columns.
#if LOOKS_AHEAD
#define EXPECT_NEXT_LINE(pointer) PREFETCH((global const char*)(pointer) + 64);
#else
#define EXPECT_NEXT_LINE(pointer)
#endif

// With STAGED, the tensors are copies in local memory, and WIDTH is 1.
#if STAGED
#define MEMORY local
#undef LOAD_STORED
#undef STORE_STORED
#define LOAD_STORED(tag, n, p) (*(p))
#define STORE_STORED(tag, n, p, v) (*(p) = (v))
#else
#define MEMORY global
#endif

// Where the lanes of a vector lie in one operand.
#define ADJACENT 0
#define SAME 1       // all on one element
#define TWO_ROWS 2   // on one element up to the end of the innermost axis, and on another after it
#define SCATTERED 3  // anywhere
#define ALONG_ROW 4  // along LANE_AXIS, whatever its stride

#ifndef LANE_AXIS
#define LANE_AXIS 0
#endif

// The lanes' distance in the index space. Where vectors are impossible, neighbouring work-items coalesce instead.
#ifndef LANE_STEP
#define LANE_STEP 1
#endif

typedef struct {
    Offsets first;
    Index index;
    // Fewer than WIDTH where the data ends.
    uint lanes;
    // Leading lanes that belong to another row or vector, and must not be written.
    uint skipped;
} Place;

INLINE Place whole(Place at) { return (Place){at.first, 0, WIDTH}; }
INLINE bool is_whole(Place at) { return at.lanes == WIDTH && at.skipped == 0; }

#if BY_ROWS
// What is broadcast is never written. Knowing that, the compiler works out once for a row whatever follows from it.
#define OPERAND_PARAMETER(name, tag, slot, access, form) , global char* QUALIFIER_##access name##_buffer, ulong name##_offset
#define QUALIFIER_0
#define QUALIFIER_1 restrict
#define QUALIFIER_4
#else
#define OPERAND_PARAMETER(name, tag, slot, access, form) , BUFFER(name)
#endif
#define SCALAR_PARAMETER(name) , REAL name
#define CALL_PARAMETERS Space space OPERANDS(OPERAND_PARAMETER) SCALARS(SCALAR_PARAMETER)

#define OPERAND_FIELD(name, tag, slot, access, form) MEMORY STORED(tag) * name;
#define SCALAR_FIELD(name) REAL name;
typedef struct {
    const Space* space;
    OPERANDS(OPERAND_FIELD) SCALARS(SCALAR_FIELD)
} Call;

#define OPERAND_VALUE(name, tag, slot, access, form) , OPEN(STORED(tag), name)
#define SCALAR_VALUE(name) , name
#define CALL_VALUES {&space OPERANDS(OPERAND_VALUE) SCALARS(SCALAR_VALUE)}

#define LANES_OF(type)              \
    union {                         \
        VECTOR(type, WIDTH) vector; \
        type lane[WIDTH];           \
    }
typedef LANES_OF(REAL) Lanes;

// A CPU gains nothing from unrolling but compile time. The second loop covers at least the lanes of a place.
#if DEVICE_IS_CPU
#define EACH_LANE(lane) NO_UNROLL for (uint lane = 0; lane < WIDTH; lane++)
#define EACH_LANE_AROUND(lane, at) NO_UNROLL for (uint lane = at.skipped; lane < at.lanes; lane++)
#else
#define EACH_LANE(lane) UNROLL for (uint lane = 0; lane < WIDTH; lane++)
#define EACH_LANE_AROUND(lane, at) EACH_LANE(lane)
#endif

INLINE Index lane_stride(const Call* call, int slot) { return call->space->axis[LANE_AXIS].stride[slot]; }

// A CPU needs no alignment and predicts branches, so one program may serve all strides there.
INLINE bool is_vector(const Call* call, Place at, int slot, int access) {
    bool is_adjacent = access == ADJACENT || (DEVICE_IS_CPU && access == ALONG_ROW && lane_stride(call, slot) == 1);
    return is_adjacent && is_whole(at);
}

INLINE bool is_uniform(const Call* call, int slot, int access) {
    return access == SAME || (DEVICE_IS_CPU && access == ALONG_ROW && lane_stride(call, slot) == 0);
}

INLINE uint nearest_lane(Place at, uint lane) { return min(max(lane, at.skipped), at.lanes - 1); }

INLINE Index lane_offset(const Call* call, Place at, int slot, int access, uint lane) {
    if (access == ADJACENT) return at.first.offset[slot] + lane;
    if (access == ALONG_ROW) return at.first.offset[slot] + lane * lane_stride(call, slot);
    return locate(call->space, 0, RANK, at.index + lane * LANE_STEP).offset[slot];
}

// Rows end on multiples of this many lanes.
#ifndef GRAIN
#define GRAIN 1
#endif

// For TWO_ROWS. The lanes of a grain share all that follows from the operand.
INLINE bool is_in_first_row(const Call* call, Place at, uint lane) {
    Index left = (Index)call->space->axis[0].length - take_coordinate(&at.index, &call->space->axis[0]);
    return lane < GRAIN || (lane < WIDTH - GRAIN && (lane & -GRAIN) < left);
}

// The forms in which a vector moves and waits in registers. 16-bit elements go in pairs, because GPU compilers
// would otherwise split a 16-byte access and spend a register on each element.
#define SINGLY_TYPE(tag) VECTOR(STORED(tag), WIDTH)
#define SINGLY_LOAD(tag, p) LOAD_STORED(tag, WIDTH, p)
#define SINGLY_STORE(tag, p, v) STORE_STORED(tag, WIDTH, p, v)
#define SINGLY_PACK(v) (v)
#define SINGLY_UNPACK(v) (v)

#if PAIRS > 0
#define PAIRED_TYPE(tag) VECTOR(uint, PAIRS)
#define PAIRED_LOAD(tag, p) LOAD_STORED(u32, PAIRS, (global const uint*)(p))
#define PAIRED_STORE(tag, p, v) STORE_STORED(u32, PAIRS, (global uint*)(p), v)
#define PAIRED_PACK(v) REINTERPRET(uint, PAIRS, v)
#define PAIRED_UNPACK(v) split_pairs(v)

INLINE VECTOR(ushort, WIDTH) split_pairs(VECTOR(uint, PAIRS) pairs) {
    VECTOR(ushort, WIDTH) halves = 0;
    halves.even = CONVERT(ushort, PAIRS, pairs);
    halves.odd = CONVERT(ushort, PAIRS, pairs >> 16);
    return halves;
}
#endif

#define DEFINE_ACCESS(name, tag, slot, access, form)                                                                \
    typedef form##_TYPE(tag) Stored_##name;                                                                         \
    INLINE Stored_##name fetch_##name(const Call* call, Place at) {                                                 \
        MEMORY const STORED(tag)* first = call->name + at.first.offset[slot];                                       \
        EXPECT_NEXT_LINE(first)                                                                                     \
        if (is_vector(call, at, slot, access)) return form##_LOAD(tag, first);                                      \
        LANES_OF(STORED(tag)) stored;                                                                               \
        if (is_uniform(call, slot, access)) {                                                                       \
            stored.vector = *first;                                                                                 \
        } else if (access == TWO_ROWS) {                                                                            \
            STORED(tag) before = *first, after = call->name[lane_offset(call, at, slot, access, at.lanes - 1)];     \
            EACH_LANE(lane) stored.lane[lane] = is_in_first_row(call, at, lane) ? before : after;                   \
        } else {                                                                                                    \
            EACH_LANE(i) stored.lane[i] = call->name[lane_offset(call, at, slot, access, nearest_lane(at, i))];     \
        }                                                                                                           \
        return form##_PACK(stored.vector);                                                                          \
    }                                                                                                               \
    INLINE void stash_##name(const Call* call, Place at, Stored_##name vector) {                                    \
        if (is_vector(call, at, slot, access)) {                                                                    \
            EXPECT_NEXT_LINE(call->name + at.first.offset[slot])                                                    \
            form##_STORE(tag, call->name + at.first.offset[slot], vector);                                          \
            return;                                                                                                 \
        }                                                                                                           \
        LANES_OF(STORED(tag)) stored = {form##_UNPACK(vector)};                                                     \
        EACH_LANE_AROUND(lane, at) {                                                                                \
            if (lane < at.skipped || lane >= at.lanes) continue;                                                    \
            call->name[lane_offset(call, at, slot, access, lane)] = stored.lane[lane];                              \
        }                                                                                                           \
    }                                                                                                               \
    INLINE Values widen_##name(Stored_##name stored) {                                                              \
        return CONVERT(REAL, WIDTH, WIDEN(tag, WIDTH, form##_UNPACK(stored)));                                      \
    }                                                                                                               \
    INLINE Values get_##name(const Call* call, Place at) { return widen_##name(fetch_##name(call, at)); }           \
    INLINE void put_##name(const Call* call, Place at, Values values) {                                             \
        stash_##name(call, at, form##_PACK(NARROW(tag, WIDTH, values)));                                            \
    }                                                                                                               \
    /* Beta 0 does not read, so a stale NaN cannot spread. */                                                       \
    INLINE void blend_##name(const Call* call, Place at, Values values, REAL alpha, REAL beta) {                    \
        values *= alpha;                                                                                            \
        if (beta != 0) values += beta * get_##name(call, at);                                                       \
        put_##name(call, at, values);                                                                               \
    }                                                                                                               \
    INLINE REAL read_##name(const Call* call, Offsets at) { return LOAD(tag, 1, call->name + at.offset[slot]); }    \
    INLINE void write_##name(const Call* call, Offsets at, REAL value, REAL alpha, REAL beta) {                     \
        BLEND(tag, 1, call->name + at.offset[slot], value, alpha, beta);                                            \
    }
OPERANDS(DEFINE_ACCESS)
