// Numbers pieces of work so that neighbours touch neighbouring memory.
//
//   CHANNELS_LAST     channels count fastest, LANES at a time; otherwise they count after the depth
//   MERGED_CHANNELS   every channel counts as an image
//   DEEP              there is a depth axis

#include "common/divisor.cl"
#include "common/order.cl"
#include "pooling/geometry.cl"

typedef struct {
    Divisor channels, z, y, x;
    uint count;
    // Where the last vector of channels starts. On a CPU it steps back, if the channels do not fill it.
    int last_channel;
} Grid;

INLINE Place place_in(Grid grid, uint number) {
    Place place = {0};
    if (CHANNELS_LAST) place.channel = take_digit(&number, grid.channels) * LANES;
    if (CHANNELS_LAST && DEVICE_IS_CPU) {
        place.repeated = max(place.channel - grid.last_channel, 0);
        place.channel -= place.repeated;
    }
    place.at.x = take_digit(&number, grid.x);
    place.at.y = take_digit(&number, grid.y);
    place.at.z = DEEP ? take_digit(&number, grid.z) : 0;
    if (!CHANNELS_LAST) place.channel = MERGED_CHANNELS ? 0 : take_digit(&number, grid.channels);
    place.image = number;
    return place;
}
