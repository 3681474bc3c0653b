/* Uniform random spheres from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
 *
 * This mapping is part of the API. The key is the seed's low and high 32 bits. Sphere i takes the counters
 * (i, 0, 0, 0) for x and y, and (i, 0, 1, 0) for z and the radius. Of a counter's output w0..w3, the first value comes
 * from w1 << 32 | w0 and the second from w3 << 32 | w2: with u the top 53 bits times 2^-53, it is
 * min(low + u * (high - low), high), each operation rounded to double. */

INLINE uint4 philox(uint4 words, ulong seed)
{
    uint2 key = (uint2)((uint)seed, (uint)(seed >> 32));
    for (int round = 0; round < 10; round++) {
        ulong left = (ulong)0xd2511f53u * words.x, right = (ulong)0xcd9e8d57u * words.z;
        words = (uint4)((uint)(right >> 32) ^ words.y ^ key.x, (uint)right, (uint)(left >> 32) ^ words.w ^ key.y,
                        (uint)left);
        key += (uint2)(0x9e3779b9u, 0xbb67ae85u);
    }
    return words;
}

INLINE double between(uint2 words, double low, double high)
{
    double unit = (double)(upsample(words.y, words.x) >> 11) * 0x1p-53;
    double value = low + unit * (high - low);
    return value < high ? value : high;
}

/* A work-item makes a sphere. */
KERNEL(GROUP) generate_spheres(struct generator generator, uint count, __global double4 *spheres)
{
    uint row = get_global_id(0);
    if (row >= count) return;
    uint4 xy = philox((uint4)(row, 0, 0, 0), generator.seed), zr = philox((uint4)(row, 0, 1, 0), generator.seed);
    spheres[row] = (double4)(between(xy.lo, generator.low[0], generator.high[0]),
                             between(xy.hi, generator.low[1], generator.high[1]),
                             between(zr.lo, generator.low[2], generator.high[2]),
                             between(zr.hi, generator.low[3], generator.high[3]));
}
