#pragma once
#include <math.h>

#ifdef __CUDACC__
#define INLINE static __device__ __forceinline__

INLINE float warp_sum(float value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}

static inline unsigned blocks_for(long items, long per_block) {
    return (items + per_block - 1) / per_block;
}
#else
#define INLINE static inline
#endif

INLINE float inverse_sqrt(float x) {
    return 1.0f / sqrtf(x);
}
