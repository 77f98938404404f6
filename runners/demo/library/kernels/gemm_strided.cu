// out[m][n] = x[m][k] * weight[k][n]; blockIdx.y is the row of x.
#include "common.h"

// Neighbouring threads read neighbouring columns, and threadIdx.y splits the sum.
__global__ void column_tiles(const float *x, const float *weight, float *out, long n, long k) {
    __shared__ float sums[32][32];
    long column = (long)blockIdx.x * 32 + threadIdx.x;
    float sum = 0;
    if (column < n)
        for (long i = threadIdx.y; i < k; i += blockDim.y)
            sum += x[blockIdx.y * k + i] * weight[i * n + column];
    sums[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y > 0 || column >= n) return;
    for (int part = 1; part < blockDim.y; part++) sum += sums[part][threadIdx.x];
    out[blockIdx.y * n + column] = sum;
}

extern "C" int gemm_strided(const float *x, const float *weight, float *out, long m, long n, long k,
                            cudaStream_t stream) {
    dim3 grid(blocks_for(n, 32), m), block(32, k < 128 ? 2 : 32);
    column_tiles<<<grid, block, 0, stream>>>(x, weight, out, n, k);
    return cudaGetLastError();
}
