// Iterates z = z * z + c towards its fixed point. The edit adds a few steps.
constexpr int STEPS = 200;

__global__ void iterate(const float *c, float *out, long n) {
    long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float z = 0, constant = c[i];
#pragma unroll
    for (int step = 0; step < STEPS; step++) z = z * z + constant;
    out[i] = z;
}

extern "C" void launch(const float *c, float *out, long n, cudaStream_t stream) {
    iterate<<<(n + 255) / 256, 256, 0, stream>>>(c, out, n);
}
