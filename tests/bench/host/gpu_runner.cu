// The main program of a benchmark on a real GPU, where launching can take longer than the kernel.
// It prints the microseconds that one run keeps the GPU busy, less those of as many empty launches.
#include <algorithm>
#include <cuda/std/chrono>

#include "cuda.cuh"

Api* api;

namespace {

struct Counting : Cuda {
    void launch(const void* kernel, const char* name, dim3 grid, dim3 block,
                std::initializer_list<Argument> arguments) override {
        launches++;
        Cuda::launch(kernel, name, grid, block, arguments);
    }
    int launches = 0;
} counting;

__global__ void empty() {}

// Keeps the GPU waiting while the host queues work.
__global__ void hold() {
    using Clock = cuda::std::chrono::system_clock;
    for (auto end = Clock::now() + cuda::std::chrono::milliseconds(15); Clock::now() < end;) {}
}

double microseconds_for(int runs, const std::function<void()>& run) {
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    float fastest = INFINITY, milliseconds;
    for (int round = 0; round < 5; round++) {
        hold<<<1, 1>>>();
        CHECK(cudaEventRecord(start));
        for (int count = 0; count < runs; count++) run();
        CHECK(cudaEventRecord(end));
        CHECK(cudaEventSynchronize(end));
        CHECK(cudaEventElapsedTime(&milliseconds, start, end));
        fastest = std::min(fastest, milliseconds);
    }
    return 1e3 * fastest / runs;
}

}  // namespace

void measure(Work, const std::function<void()>& run) {
    run();
    const int launches = counting.launches, runs = std::max(1, 100 / launches);
    double gap = microseconds_for(100, [] { empty<<<1, 32>>>(); });
    printf("%.2f\n", microseconds_for(runs, run) - launches * gap);
}

int main() {
    api = &counting;
    benchmark();
}
