// out[m][n] = x[m][k] * weight[n][k]; blockIdx.y is the row of x.
#include "common.h"

constexpr int THREADS = 256, WARPS = THREADS / 32;

INLINE float partial_dot(const float *x, const float *weight, long column, long k, int first,
                         int step) {
    float sum = 0;
    for (long i = first; i < k; i += step) sum += x[blockIdx.y * k + i] * weight[column * k + i];
    return sum;
}

__global__ void thread_per_column(const float *x, const float *weight, float *out, long n, long k) {
    long column = (long)blockIdx.x * THREADS + threadIdx.x;
    if (column < n) out[blockIdx.y * n + column] = partial_dot(x, weight, column, k, 0, 1);
}

__global__ void warp_per_column(const float *x, const float *weight, float *out, long n, long k) {
    long column = (long)blockIdx.x * WARPS + threadIdx.x / 32;
    if (column >= n) return;
    float sum = warp_sum(partial_dot(x, weight, column, k, threadIdx.x % 32, 32));
    if (threadIdx.x % 32 == 0) out[blockIdx.y * n + column] = sum;
}

// A few long columns would leave most of the device idle with only a warp each.
__global__ void block_per_column(const float *x, const float *weight, float *out, long n, long k) {
    __shared__ float sums[WARPS];
    float sum = warp_sum(partial_dot(x, weight, blockIdx.x, k, threadIdx.x, THREADS));
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = warp_sum(threadIdx.x < WARPS ? sums[threadIdx.x] : 0);
    if (threadIdx.x == 0) out[blockIdx.y * n + blockIdx.x] = sum;
}

extern "C" int gemm_contiguous(const float *x, const float *weight, float *out, long m, long n,
                               long k, cudaStream_t stream) {
    auto grid = [&](long columns) { return dim3(blocks_for(n, columns), m); };
    if (k < 32)
        thread_per_column<<<grid(THREADS), THREADS, 0, stream>>>(x, weight, out, n, k);
    else if (k >= 2048 && n <= 2048)
        block_per_column<<<grid(1), THREADS, 0, stream>>>(x, weight, out, n, k);
    else
        warp_per_column<<<grid(WARPS), THREADS, 0, stream>>>(x, weight, out, n, k);
    return cudaGetLastError();
}
