/* Philox4x32-10, a counter-based generator of random bits (Salmon, Moraes, Dror and Shaw, 2011). */
#include "kernels/shared/language.h"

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
