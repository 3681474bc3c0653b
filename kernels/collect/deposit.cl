/* Adds the shares of a line to a ray's row of sums, or to the rows of all the rays of a bundle that see that line. */
#include "kernels/collect/channels.cl"

#define LANES (uint8)(0, 1, 2, 3, 4, 5, 6, 7)

/* One of those rays. */
struct receiver {
    uint first_sum;
    float term;
};

/* Where a line's shares go. */
struct deposit {
    __global double *sums;
    double term, first_weight;
    uint row;
    bool is_shared; /* Then every item of the bundle takes part, and the term is a factor on the receivers' own. */
    __local const struct receiver *receivers;
    uint receiver_count;
};

/* No other work-item adds to the sum meanwhile. NVIDIA's instruction only spares the wait for its old value. */
INLINE void add_to_sum(__global double *sum, double amount)
{
#if defined(__NV_CL_C_VERSION)
    asm volatile("red.global.add.f64 [%0], %1;" ::"l"(sum), "d"(amount));
#else
    *sum += amount;
#endif
}

/* `sums` is the first bin's, in one channel. */
INLINE void add_to_row(const struct search *search, __global double *sums, double amount, uint bin, uint count,
                       float8 shares)
{
    if (ON_CPU && channel_count(search) == 1 && bin + 8 <= search->width) {
        vstore8(fma(amount, convert_double8(LANES < count ? shares : 0), vload8(0, sums)), 0, sums);
        return;
    }
    float each[8] = {shares.s0, shares.s1, shares.s2, shares.s3, shares.s4, shares.s5, shares.s6, shares.s7};
#pragma unroll
    for (uint i = 0; i < 8; i++)
        if (i < count) add_to_sum(sums + i * channel_count(search), amount * each[i]);
}

/* On a GPU, eight items take a receiver's bins, which lie side by side in memory. */
INLINE void add_to_receivers(const struct search *search, const struct deposit *deposit, __global double *sums,
                             double amount, uint bin, uint count, float8 shares)
{
    uint lane = get_local_id(0) % 8;
    float4 four = lane & 4 ? shares.hi : shares.lo;
    float2 two = lane & 2 ? four.hi : four.lo;
    double own_amount = amount * (lane & 1 ? two.y : two.x);
    if (!ON_CPU) barrier(CLK_GLOBAL_MEM_FENCE);
#pragma unroll 1
    for (uint i = get_local_id(0) / 8; i < deposit->receiver_count; i += (WALK_GROUP + 7) / 8) {
        struct receiver receiver = deposit->receivers[i];
        if (ON_CPU)
            add_to_row(search, sums + receiver.first_sum, amount * receiver.term, bin, count, shares);
        else if (lane < count)
            add_to_sum(sums + receiver.first_sum + lane * channel_count(search), own_amount * receiver.term);
    }
    if (!ON_CPU) barrier(CLK_GLOBAL_MEM_FENCE);
}

/* Adds to the first `count` of eight bins. */
INLINE void add_shares(const struct scene *scene, const struct deposit *deposit, uint bin, uint count, float8 shares)
{
    uint channels = channel_count(scene->search);
#pragma unroll 1
    for (uint k = 0; k < channels; k++) {
        double weight = k ? weight_in(scene, channel_column(scene, k), deposit->row) : deposit->first_weight;
        __global double *sums = deposit->sums + bin * channels + k;
        if (deposit->is_shared)
            add_to_receivers(scene->search, deposit, sums, deposit->term * weight, bin, count, shares);
        else
            add_to_row(scene->search, sums, deposit->term * weight, bin, count, shares);
    }
}
