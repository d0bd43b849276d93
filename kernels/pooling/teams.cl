// Forward pooling of large windows. A team of items shares each window: they take its chunks in turn, and join their
// results through local memory. If that leaves too few groups, several teams each take a part, and a second launch
// joins the parts.
//
//   ALONE   every team is one item, so there are no barriers

#include "pooling/lanes.cl"

// Loads in flight for each item.
#define BATCH 4

// Lanes that run along a row end up as one result.
#if CHANNELS_LAST
#define RESULT_LANES LANES
#else
#define RESULT_LANES 1
#endif
typedef VECTOR(float, RESULT_LANES) ResultValues;
typedef VECTOR(uint, RESULT_LANES) ResultCodes;

typedef struct {
    ResultValues value;
    ResultCodes code;
} Result;

typedef struct {
    // A team has 2^member_bits items, and a group 2^team_bits teams.
    uint member_bits, team_bits, parts;
    // A window has at most so many chunks, so many to a row, in so many rows to a slice.
    uint chunks;
    Divisor row_chunks, rows;
} Teams;

// Like `combine`, for cells in any order.
INLINE Result join(Result a, Result b) {
    if (!IS_MAX) return (Result){a.value + b.value, a.code};
    ResultValues value = fmax(a.value, b.value);
    ResultCodes last = UINT_MAX;
    return (Result){value, min(a.value == value ? a.code : last, b.value == value ? b.code : last)};
}

INLINE Result join_lanes(Cell cell) {
#if CHANNELS_LAST
    return (Result){cell.value, cell.code};
#else
    Result lanes[LANES];
    UNROLL for (int lane = 0; lane < LANES; lane++) lanes[lane] = (Result){LANE(float, cell.value, lane), LANE(uint, cell.code, lane)};
    UNROLL for (int lane = LANES - 1; lane > 0; lane--) lanes[lane & (lane - 1)] = join(lanes[lane & (lane - 1)], lanes[lane]);
    return lanes[0];
#endif
}

// Which window an item works on, and its place in the team. Neighbouring items touch neighbouring memory.
typedef struct {
    uint window, member, next_member;
} Seat;

INLINE Seat seat_of(Teams teams, uint is_reversed) {
    uint item = get_local_id(0), first = group_number(is_reversed) << teams.team_bits;
    if (ALONE) return (Seat){first + item, 0, 0};
    if (CHANNELS_LAST) return (Seat){first + (item & ((1 << teams.team_bits) - 1)), item >> teams.team_bits, 1 << teams.team_bits};
    return (Seat){first + (item >> teams.member_bits), item & ((1 << teams.member_bits) - 1), 1};
}

// Member 0 receives the team's result.
INLINE Result join_team(Teams teams, Seat seat, Result own, local ResultValues* values, local ResultCodes* codes) {
#if !ALONE
    uint item = get_local_id(0);
    for (uint half_team = 1 << teams.member_bits >> 1; half_team > 0; half_team >>= 1) {
        if (seat.member >= half_team && seat.member < 2 * half_team) {
            values[item] = own.value;
            if (HAS_INDICES) codes[item] = own.code;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        uint other = item + half_team * seat.next_member;
        if (seat.member < half_team) own = join(own, (Result){values[other], HAS_INDICES ? codes[other] : own.code});
    }
#endif
    return own;
}

INLINE Place window_place(Grid windows, uint window) {
    if (ONE_WINDOW) windows.x = windows.y = (Divisor){1, 0, 0};
    return place_in(windows, min(window, windows.count - 1));
}

// Pools every `step`th chunk of the window, from chunk `number` on.
INLINE Result pool_share(Geometry g, Teams teams, Place output, uint number, uint step, global const stored_t* x) {
    Place corner = {output.image, output.channel, max(window_start(g, output.at), 0)};
    int3 extent = clipped_size(g, output.at);
    long base = offset_of(corner, g.x), whole_chunks_end = g.x_span & -ROW_LANES;
    bool is_first = number == 0;
    Total total = NO_TOTAL;
    for (; number < teams.chunks; number += BATCH * step) {
        PackedValues packed[BATCH];
        int3 at[BATCH];
        UNROLL for (int k = 0; k < BATCH; k++) {
            uint rest = number + k * step;
            int chunk = ONE_WINDOW ? rest : take_digit(&rest, teams.row_chunks);
            at[k].y = ONE_WINDOW ? 0 : DEEP ? take_digit(&rest, teams.rows) : rest;
            at[k].z = DEEP ? rest : 0;
            long row = base + at[k].z * g.x.z + at[k].y * g.x.y;
            at[k].x = chunk_start(row, chunk);
            long offset = row + at[k].x * g.x.x;
            packed[k] = PACKED_NEUTRAL;
            bool is_safe = ROW_LANES == 1 || offset < whole_chunks_end;
            if (is_safe & (at[k].x < extent.x) & (at[k].y < extent.y) & (at[k].z < extent.z)) {
                packed[k] = LOAD_PACKED(TYPE, LANES, x + offset);
            }
        }
        Cell batch;
        UNROLL for (int k = 0; k < BATCH; k++) {
            Cell cell = {unpacked(packed[k]), code_of(g, corner.at + at[k]) + lane_steps()};
            if (ROW_LANES > 1) cell.value = (uint)at[k].x + lane_steps() < (uint)extent.x ? cell.value : (Values)(NEUTRAL);
            batch = k == 0 ? cell : combine(batch, cell);
        }
        total = accumulate(total, batch);
    }
    Result result = join_lanes(total.cell);
#if ROW_LANES > 1
    // Where x ends within a chunk, that chunk was left out. It is part of the last row.
    Place last = {corner.image, corner.channel, corner.at + (int3)(0, extent.y - 1, extent.z - 1)};
    long row = offset_of(last, g.x);
    if (is_first && row + extent.x > whole_chunks_end && extent.y > 0 && extent.z > 0) {
        NO_UNROLL for (int i = max(whole_chunks_end - row, 0L); i < extent.x; i++) {
            result = join(result, (Result){LOAD(TYPE, 1, x + row + i), code_of(g, last.at) + i});
        }
    }
#endif
    return result;
}

INLINE void finish(Geometry g, Place output, Result result, global stored_t* y, global index_t* indices, float alpha, float beta) {
    int3 start = window_start(g, output.at), extent = clipped_size(g, output.at);
    ResultCodes first = code_of(g, max(start, 0));
    ResultCodes index = (result.value == result.value ? result.code : first) - index_origin(g, start);
    if (!IS_MAX) {
        UNROLL for (int lane = 0; lane < RESULT_LANES; lane++) {
            LANE(float, result.value, lane) = mean(LANE(float, result.value, lane), window_weight(g, output.at));
        }
    } else if (!is_within(0, extent)) {
        result.value = LOWEST, index = 0;
    }
    BLEND_ONCE(RESULT_LANES, y + offset_of(output, g.y), result.value, output.repeated, alpha, beta);
    if (HAS_INDICES) STORE(INDEX_TYPE, RESULT_LANES, indices + offset_of(output, g.indices), index);
}

#define TEAM_MEMORY                                \
    local ResultValues values[ALONE ? 1 : ITEMS]; \
    local ResultCodes codes[ALONE || !HAS_INDICES ? 1 : ITEMS]

// The second axis of the launch counts parts.
kernel GROUP_SIZE(ITEMS) void pool_teams(Geometry given, Grid windows, Teams teams, BUFFER(parts), uint is_reversed, OPERANDS) {
    TEAM_MEMORY;
    Geometry g = specialised(given);
    Seat seat = seat_of(teams, is_reversed);
    Place output = window_place(windows, seat.window);
    uint part = get_group_id(1), first = (part << teams.member_bits) + seat.member;
    Result own = pool_share(g, teams, output, first, teams.parts << teams.member_bits, OPEN(stored_t, x));
    Result result = join_team(teams, seat, own, values, codes);
    if (seat.member > 0 || seat.window >= windows.count) return;
    if (teams.parts > 1) {
        if (!HAS_INDICES) result.code = 0;
        OPEN(Result, parts)[part * windows.count + seat.window] = result;
    } else {
        finish(g, output, result, OPEN(stored_t, y), OPEN(index_t, indices), alpha, beta);
    }
}

kernel GROUP_SIZE(ITEMS) void join_parts(Geometry given, Grid windows, Teams teams, BUFFER(parts), uint is_reversed, OPERANDS) {
    TEAM_MEMORY;
    Seat seat = seat_of(teams, is_reversed);
    Result own = {(ResultValues)(NEUTRAL), (ResultCodes)(0)};
    for (uint part = seat.member; part < teams.parts && seat.window < windows.count; part += 1 << teams.member_bits) {
        own = join(own, OPEN(Result, parts)[part * windows.count + seat.window]);
    }
    Result result = join_team(teams, seat, own, values, codes);
    if (seat.member > 0 || seat.window >= windows.count) return;
    Place output = window_place(windows, seat.window);
    finish(specialised(given), output, result, OPEN(stored_t, y), OPEN(index_t, indices), alpha, beta);
}
