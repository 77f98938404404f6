// out[m][n] = x[m][k] * weight[n][k]

static float dot(const float *a, const float *b, long k) {
    float sum = 0;
    for (long i = 0; i < k; i++) sum += a[i] * b[i];
    return sum;
}

// Independent partial sums, which the compiler turns into vector instructions.
static float long_dot(const float *a, const float *b, long k) {
    float sums[16] = {0};
    long i = 0;
    for (; i + 16 <= k; i += 16)
        for (int lane = 0; lane < 16; lane++) sums[lane] += a[i + lane] * b[i + lane];
    float sum = dot(a + i, b + i, k - i);
    for (int lane = 0; lane < 16; lane++) sum += sums[lane];
    return sum;
}

int gemm_contiguous(const float *x, const float *weight, float *out, long m, long n, long k,
                    void *stream) {
    for (long column = 0; column < n; column++)
        for (long row = 0; row < m; row++) {
            const float *a = x + row * k, *b = weight + column * k;
            out[row * n + column] = k >= 1024 ? long_dot(a, b, k) : dot(a, b, k);
        }
    return 0;
}
