// out[m][n] = x[m][k] * weight[k][n]

int gemm_strided(const float *x, const float *restrict weight, float *restrict out, long m, long n,
                 long k, void *stream) {
    for (long i = 0; i < m * n; i++) out[i] = 0;
    for (long i = 0; i < k; i++)
        for (long row = 0; row < m; row++) {
            float factor = x[row * k + i];
            for (long column = 0; column < n; column++)
                out[row * n + column] += factor * weight[i * n + column];
        }
    return 0;
}
