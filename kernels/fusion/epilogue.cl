// The stage inside a kernel that computes a packed y, STAGE_WIDTH adjacent results at a time.
// It finds a result's channel from its offset, so the kernel's own indices do not matter.
//
//   HAS_STAGE          without it, there is no stage and no cost
//   STAGE_TENSORS(X)   X(name, type tag, whether it is laid out like y) for each tensor
//   CHANNEL_RUN        aligned runs of this many elements lie in one channel
//   CHANNELS_ALIGN     aligned runs of this many elements lie in consecutive channels

#ifdef HAS_STAGE

#define STAGE_BUFFER(name, tag, is_full) , BUFFER(stage_##name)
#define STAGE_POINTER(name, tag, is_full) global const STORED(tag) * name;
#define STAGE_OPEN(name, tag, is_full) OPEN(STORED(tag), stage_##name),

typedef struct {
    STAGE_TENSORS(STAGE_POINTER)
    Divisor channel_stride, channels;
    float input_alpha, z_alpha, epsilon, a, b, g;
} FusedStage;

#define STAGE_PARAMETERS                                                                                      \
    STAGE_TENSORS(STAGE_BUFFER), Divisor stage_stride, Divisor stage_channels, float stage_input_alpha,       \
        float stage_z_alpha, float stage_epsilon, float stage_a, float stage_b, float stage_g
#define OPEN_STAGE                                                                                            \
    {STAGE_TENSORS(STAGE_OPEN) stage_stride, stage_channels, stage_input_alpha, stage_z_alpha, stage_epsilon, \
     stage_a, stage_b, stage_g}

typedef VECTOR(float, STAGE_WIDTH) stage_t;

INLINE uint channel_at(FusedStage stage, uint offset) {
    uint planes = CHANNELS_ALIGN > 1 ? offset : quotient(offset, stage.channel_stride);
    return take_digit(&planes, stage.channels);
}

#define STAGE_READER(name, tag, is_full)                                                                      \
    INLINE stage_t stage_read_##name(FusedStage stage, uint offset) {                                         \
        if (is_full)        return LOAD(tag, STAGE_WIDTH, stage.name + offset);                               \
        global const STORED(tag)* first = stage.name + channel_at(stage, offset);                             \
        if (STAGE_WIDTH <= CHANNEL_RUN) return LOAD(tag, 1, first);                                           \
        if (STAGE_WIDTH <= CHANNELS_ALIGN) return LOAD(tag, STAGE_WIDTH, first);                              \
        union {                                                                                               \
            stage_t vector;                                                                                   \
            float lane[STAGE_WIDTH];                                                                          \
        } values;                                                                                             \
        UNROLL for (int lane = 0; lane < STAGE_WIDTH; lane++)                                                 \
            values.lane[lane] = LOAD(tag, 1, stage.name + channel_at(stage, offset + lane));                  \
        return values.vector;                                                                                 \
    }
STAGE_TENSORS(STAGE_READER)

#define STAGE_CONTEXT FusedStage stage, uint offset
#define TENSOR(name) stage_read_##name(stage, offset)
#define SCALAR(name) stage.name
#include "fusion/stage.cl"

#else

typedef char FusedStage;
#define STAGE_PARAMETERS
#define OPEN_STAGE 0
#define run_stage(stage, offset, values) (values)

#endif
