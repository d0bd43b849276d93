// Picks the elements at `offsets`, each of `width` bytes.
kernel void gather(global const uchar *source, global const ulong *offsets, uint width, global uchar *picked) {
    size_t index = get_global_id(0);
    for (uint byte = 0; byte < width; byte++)
        picked[index * width + byte] = source[offsets[index] * width + byte];
}

kernel void copy(global const float4 *source, global float4 *target) {
    target[get_global_id(0)] = source[get_global_id(0)];
}
