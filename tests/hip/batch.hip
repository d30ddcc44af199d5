// A program whose kernel takes a struct, follows a table of pointers, and uses device variables.

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

struct Batch {
    const float **rows;
    float *sums;
    int length;
    float gain;
};

__constant__ float offset;
__device__ int launches;

__global__ void add_rows(Batch batch, float *last) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < batch.length)
        batch.sums[i] = (batch.rows[0][i] + batch.rows[1][i]) * batch.gain + offset;
    if (i == 0) {
        launches += 1;
        *last = batch.gain;
    }
}

#define CHECKED(call) \
    if ((call) != hipSuccess) return 3

int main(int count, char **arguments) {
    const int n = 100;
    std::vector<float> values(2 * n);
    for (int i = 0; i < 2 * n; i++) values[i] = i;
    float *both, *sums, half = 0.5f;
    const float **rows;
    CHECKED(hipMalloc(&both, count > 1 ? std::atol(arguments[1]) : 2 * n * sizeof(float)));
    CHECKED(hipMalloc(&sums, (n + 1) * sizeof(float)));
    CHECKED(hipMalloc(&rows, 2 * sizeof(float *)));
    const float *table[] = {both, both + n};
    CHECKED(hipMemcpy(both, values.data(), 2 * n * sizeof(float), hipMemcpyHostToDevice));
    CHECKED(hipMemcpy(rows, table, sizeof table, hipMemcpyHostToDevice));
    CHECKED(hipMemcpyToSymbol(HIP_SYMBOL(offset), &half, sizeof half));
    for (float gain : {2.0f, 3.0f, 4.0f}) add_rows<<<2, 64>>>(Batch{rows, sums, n, gain}, sums + n);
    int launched;
    CHECKED(hipMemcpy(values.data(), sums, n * sizeof(float), hipMemcpyDeviceToHost));
    CHECKED(hipMemcpyFromSymbol(&launched, HIP_SYMBOL(launches), sizeof launched));
    std::printf("%g after %d\n", values[1], launched);
}
