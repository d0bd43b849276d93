// The order in which tensor cores expect 16-bit tiles, and the packed images that hold tiles in that order.

#include "common/base.cl"

// The position of a byte in a stack of lines `width` bytes long. Eight lines' chunks then fall on different banks.
INLINE uint in_slab(uint width, uint line, uint byte) {
    return line * width + (byte ^ line * width / 128 % (width / 16) * 16);
}

// One instruction takes 16 of k.
#define SLICES (TILE_K / 16)

// An image is [batch][step of k][piece][row][TILE_K elements], zero past the end of k. Any tile of it is one
// contiguous run for each piece, already swizzled.
#define LINE_BYTES (2 * TILE_K)

typedef struct {
    uint rows;
    uint steps;
} ImageSize;

INLINE ulong offset_in_image(ImageSize size, uint batch, uint step, uint piece, uint row) {
    return ((((ulong)batch * size.steps + step) * PIECES + piece) * size.rows + row) * LINE_BYTES;
}
