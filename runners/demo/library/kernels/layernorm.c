// Element i of a row is at x[row * row_step + i * step], and out is laid out the same way.
#include "common.h"

static void one_row(const float *x, const float *weight, const float *bias, float *out, long n,
                    long step, float epsilon) {
    float mean = 0, variance = 0;
    for (long i = 0; i < n; i++) mean += x[i * step];
    mean /= n;
    for (long i = 0; i < n; i++) variance += (x[i * step] - mean) * (x[i * step] - mean);
    float scale = inverse_sqrt(variance / n + epsilon);
    for (long i = 0; i < n; i++) out[i * step] = (x[i * step] - mean) * scale * weight[i] + bias[i];
}

int layernorm(const float *x, const float *weight, const float *bias, float *out, long rows, long n,
              long row_step, long step, float epsilon, void *stream) {
    long row = 0;
    for (; row < rows; row++)
        one_row(x + row * row_step, weight, bias, out + row * row_step, n, step, epsilon);
    return 0;
}
