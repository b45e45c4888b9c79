// malloc and free from many threads at once, a heap that stays whole, runs out and recovers, and alloca.
// variant debug_build: cuda13 -G
#include <alloca.h>

#include "check.cuh"

constexpr int THREADS = 256;
constexpr size_t HEAP_BYTES = 16 << 20;

__device__ int length_of(int thread, int round) { return 1 + (thread * 37 + round * 101) % 300; }

// Blocks outlive the kernel. Any overlap between two of them spoils a pattern.
__global__ void replace_blocks(int** blocks, int round, int* faults) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, *&block = blocks[thread];
    for (int i = 0; block && i < length_of(thread, round - 1); i++) faults[thread] += block[i] != thread + i;
    free(block);
    block = round < 3 ? (int*)malloc(sizeof(int) * length_of(thread, round)) : nullptr;
    faults[thread] += round < 3 && (!block || size_t(block) % 16);
    for (int i = 0; block && i < length_of(thread, round); i++) block[i] = thread + i;
}

__global__ void exhaust(size_t* results) {
    void** chain = nullptr;
    while (void** link = (void**)malloc(64 << 10)) {
        *link = chain;
        chain = link;
        results[0] += 64 << 10;
    }
    while (void** link = chain) {
        chain = (void**)*link;
        free(link);
    }
    void *large = malloc(HEAP_BYTES / 2), *aligned = __nv_aligned_device_malloc(10, 1024);
    results[1] = large && aligned && size_t(aligned) % 1024 == 0 && !malloc(size_t(1) << 40);
}

// Small blocks that stay, each taken beside a large one that does not.
__global__ void scatter(size_t* results) {
    void** chain = nullptr;
#pragma unroll 1
    for (int i = 0; i < 400; i++) {
        void* volatile scratch = malloc(40000 + 100 * i);
        void** link = (void**)malloc(32);
        if (!link) break;
        results[0] += scratch != nullptr;
        free(scratch);
        *link = chain;
        chain = link;
    }
    void* volatile large = malloc(HEAP_BYTES / 4);
    results[1] = large != nullptr;
    free(large);
#pragma unroll 1
    while (void** link = chain) {
        chain = (void**)*link;
        free(link);
    }
}

__device__ __noinline__ int sum_of_squares(int count) {
    int* squares = (int*)alloca(count * sizeof(int));
    for (int i = 0; i < count; i++) squares[i * 7 % count] = i * i;
    int sum = 0;
    for (int i = 0; i < count; i++) sum += squares[i];
    return sum;
}

__global__ void use_the_stack(int* sums) { sums[threadIdx.x] = sum_of_squares(1 + threadIdx.x % 6); }

int main() {
    CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, HEAP_BYTES));
    Buffer<int*> blocks(THREADS);
    Buffer<int> faults(THREADS), sums(12);
    for (int round = 0; round <= 3; round++) replace_blocks<<<4, THREADS / 4>>>(blocks, round, faults);
    EXPECT_EQUAL(faults.read(), std::vector<int>(THREADS));

    Buffer<size_t> scattered(2), results(2);
    scatter<<<1, 1>>>(scattered);
    EXPECT_EQUAL(scattered.read(), (std::vector<size_t>{400, 1}));

    exhaust<<<1, 1>>>(results);
    std::vector<size_t> got = results.read();
    EXPECT(got[0] > HEAP_BYTES / 2 && got[0] <= HEAP_BYTES && got[1]);

    use_the_stack<<<1, 12>>>(sums);
    EXPECT_EQUAL(sums.read(), (std::vector<int>{0, 1, 5, 14, 30, 55, 0, 1, 5, 14, 30, 55}));
}
