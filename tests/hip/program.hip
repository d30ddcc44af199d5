// An ordinary HIP program. Its argument names what it is to do, and it prints what came of it.
#include <hip/hip_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#define CHECK(call) \
  if (hipError_t error = (call)) { \
    fprintf(stderr, "%s gave %d\n", #call, error); \
    exit(3); \
  }

constexpr int N = 1000;
__device__ int total;

__global__ void count_up(int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = i;
}

__global__ void add_next(int *out, const int *in, int last) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < last) out[i] = in[i] + in[i + 1];  // past the end
}

__global__ void add_up(const int *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&total, in[i]);  // reads
}

__global__ void through_scratch(int *data, int stride) {
  volatile int table[200];
  for (int i = 0; i < 200; i++) table[i] = 3 * i;
  data[threadIdx.x] = table[threadIdx.x * stride];
}

__global__ void talk(const int *in) {
  if (threadIdx.x == 3) printf("lane %d has %d, %s %.1f\n", (int)threadIdx.x, in[3], "and", 0.5);
}

__global__ void insist(int n) { assert(threadIdx.x < n); }

__global__ void spin(volatile int *flag) {
  while (*flag == 0) {}
}

int *on_device() {
  int *data;
  CHECK(hipMalloc(&data, N * sizeof(int)));
  return data;
}

int sum_of(const int *data, int n) {
  std::vector<int> copy(n);
  CHECK(hipMemcpy(copy.data(), data, n * sizeof(int), hipMemcpyDefault));
  return std::accumulate(copy.begin(), copy.end(), 0);
}

int counted_sum() {
  int *data = on_device();
  count_up<<<4, 256>>>(data, N);
  return sum_of(data, N);
}

// One stream makes what another uses, and an event orders them.
void streams(int last) {
  int *in = on_device(), *out = on_device();
  hipStream_t first, second;
  hipEvent_t made;
  CHECK(hipStreamCreate(&first));
  CHECK(hipStreamCreate(&second));
  CHECK(hipEventCreate(&made));
  count_up<<<4, 256, 0, first>>>(in, N);
  CHECK(hipEventRecord(made, first));
  CHECK(hipStreamWaitEvent(second, made, 0));
  for (int again = 0; again < 3; again++) add_next<<<4, 256, 0, second>>>(out, in, last);
  talk<<<1, 64, 0, second>>>(out);
  CHECK(hipStreamSynchronize(second));
  printf("sum %d\n", sum_of(out, N - 1));
}

void memories() {
  int *pinned, *pooled, *registered, *copy = on_device(), sum;
  std::vector<int> plain(N);
  CHECK(hipHostMalloc(&pinned, N * sizeof(int)));
  CHECK(hipMallocAsync((void **)&pooled, N * sizeof(int), 0));
  CHECK(hipHostRegister(plain.data(), N * sizeof(int), 0));
  CHECK(hipHostGetDevicePointer((void **)&registered, plain.data(), 0));
  for (int *data : {pinned, pooled, registered}) count_up<<<4, 256>>>(data, N);
  CHECK(hipMemcpy(copy, pooled, N * sizeof(int), hipMemcpyDeviceToDevice));
  CHECK(hipMemset(copy, 0, 10 * sizeof(int)));
  for (int again = 0; again < 2; again++) add_up<<<4, 256>>>(copy, N);
  CHECK(hipMemcpyFromSymbol(&sum, HIP_SYMBOL(total), sizeof(int)));
  through_scratch<<<1, 64>>>(copy, 2);
  printf("%d %d %d %d\n", pinned[999], plain[998], sum, sum_of(copy, 64));
  CHECK(hipFreeAsync(pooled, 0));
  CHECK(hipHostUnregister(plain.data()));
}

void family() {
  if (fork() == 0) exit(counted_sum() != 499500);
  int sums[3], status;
  std::vector<std::thread> threads;
  for (int &sum : sums) threads.emplace_back([&sum] { sum = counted_sum(); });
  for (auto &thread : threads) thread.join();
  wait(&status);
  printf("%d %d %d %d\n", sums[0], sums[1], sums[2], status);
}

void hang() {
  int *flag;
  CHECK(hipHostMalloc(&flag, sizeof(int)));
  *flag = 0;
  spin<<<1, 1>>>(flag);
  pid_t child = fork();
  if (child == 0) pause();
  printf("%d %d\n", getpid(), child);
  fflush(stdout);
}

// For the benchmark: the seconds that a launch takes, waited for, and then a sleep.
void time_launches() {
  int *data = on_device();
  auto start = std::chrono::steady_clock::now();
  for (int launch = -100; launch < 1000; launch++) {
    if (launch == 0) start = std::chrono::steady_clock::now();
    count_up<<<1, 64>>>(data, N);
    CHECK(hipDeviceSynchronize());
  }
  printf("%g\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / 1000);
  fflush(stdout);
  getchar();
}

int main(int, char **arguments) {
  std::string what = arguments[1];
  if (what == "right") streams(N - 1);
  if (what == "off-by-one") streams(N);
  if (what == "memories") memories();
  if (what == "family") family();
  if (what == "uninitialised") {
    add_up<<<1, 64>>>(on_device(), N);
  }
  if (what == "freed") {
    int *data = on_device();
    CHECK(hipFree(data));
    count_up<<<1, 64>>>(data, N);
  }
  if (what == "assert") insist<<<1, 64>>>(63);
  if (what == "hang") hang();
  if (what == "once") counted_sum();
  if (what == "time") time_launches();
  CHECK(hipDeviceSynchronize());
}
