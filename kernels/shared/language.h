/* What lets the host's C and the device's OpenCL C read the same records, and the switches of a program.
 *
 * server/device/runtime/programs.c defines every switch for every program:
 *
 *     ON_CPU      1 if the device is a CPU, whose compiler makes vectors of loops and not of work-items
 *     RAYS        1 for a walk of rays, 0 for one of points
 *     PERIODIC    1 for a walk in a set that repeats
 *     MAY_TILT    1 if the cell may be tilted. Some devices have walks for each kind of cell, as size slows them
 *     MEANS       1 for a walk with `sampling=area`
 *     CHANNELS    1 for a bundle that adds up several channels
 *     FLAT        1 for a bundle that adds up a flat profile
 *     BUNDLED     1 for a walk that neighbouring probes share
 *     WALK_GROUP  The work-items in a work-group of a walk */
#ifndef KERNELS_LANGUAGE_H
#define KERNELS_LANGUAGE_H

#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
/* Every device must round alike, so a multiply and an add fuse only where the source says fma. */
#pragma OPENCL FP_CONTRACT OFF
typedef uint u32;
typedef ulong u64;
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define INLINE static inline __attribute__((always_inline))
#define KERNEL(group) __kernel __attribute__((reqd_work_group_size(group, 1, 1))) void
#define AT(type, buffer, offset) ((__global type *)((buffer) + (offset)))
/* A GPU has other work-items to run while one waits for memory. A CPU has to ask early, which only a compiler that
 * makes the CPU's own code can do: one that makes SPIR-V may end the process on it. */
#if ON_CPU && (defined(__x86_64__) || defined(__aarch64__))
#define FETCH_AHEAD(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define FETCH_AHEAD(address) (void)0
#endif
#else
#include <stdint.h>
typedef uint32_t u32;
typedef uint64_t u64;
#define ALIGNED(bytes)
#endif

#endif
