// Element i of a row is at x[row * row_step + i * step], and out is laid out the same way.
#include "common.h"

constexpr int WARPS = 8;

__global__ void warp_per_row(const float *x, const float *weight, const float *bias, float *out,
                             long rows, long n, long row_step, long step, float epsilon) {
    long row = (long)blockIdx.x * WARPS + threadIdx.y;
    if (row >= rows) return;
    x += row * row_step;
    out += row * row_step;
    float mean = 0, variance = 0;
    for (long i = threadIdx.x; i < n; i += 32) mean += x[i * step];
    mean = warp_sum(mean) / n;
    for (long i = threadIdx.x; i < n; i += 32)
        variance += (x[i * step] - mean) * (x[i * step] - mean);
    float scale = inverse_sqrt(warp_sum(variance) / n + epsilon);
    for (long i = threadIdx.x; i < n; i += 32)
        out[i * step] = (x[i * step] - mean) * scale * weight[i] + bias[i];
}

extern "C" int layernorm(const float *x, const float *weight, const float *bias, float *out,
                         long rows, long n, long row_step, long step, float epsilon,
                         cudaStream_t stream) {
    warp_per_row<<<blocks_for(rows, WARPS), dim3(32, WARPS), 0, stream>>>(
        x, weight, bias, out, rows, n, row_step, step, epsilon);
    return cudaGetLastError();
}
