// What tests/level_zero/hazards.rs has the back end do, on Intel's driver over the mock or on the test
// driver. The first argument names the scenario.
#include <cooperative_groups.h>
#include <cuda.h>
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <string>

#include "../programs/check.cuh"

constexpr size_t MIB = 1 << 20;

// No kernel computes anything there.
static const bool on_mock = getenv("MOCK_GPU_CARD");

uint64_t ask_mock(const std::string& name, bool argument = false) {
    return reinterpret_cast<uint64_t (*)(bool)>(dlsym(RTLD_DEFAULT, ("mock_gpu_" + name).c_str()))(argument);
}

size_t free_bytes() {
    size_t free, total;
    CHECK(cudaMemGetInfo(&free, &total));
    return free;
}

int attribute(cudaDeviceAttr which) {
    int value;
    CHECK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

void finish() {
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

__global__ void increment(int* values) { values[blockIdx.x * blockDim.x + threadIdx.x]++; }

// A module is loaded at its first use, which waits for the device, as it does with NVIDIA's driver.
void hold_kernels() {
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, increment));
    finish();
    if (on_mock) ask_mock("hold_kernels", true);
}

template <class T>
T* pinned(size_t count) {
    T* start;
    CHECK(cudaMallocHost(&start, count * sizeof(T)));
    return start;
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__global__ void recurse(int* results) {
    int index = cooperative_groups::this_grid().thread_rank();
    results[index] += index + fibonacci(index % 5 + 3);
}

template <int WORDS>
__global__ void use_array(int* results, int step) {
    int array[WORDS], index = blockIdx.x * blockDim.x + threadIdx.x;
    for (int at = 0; at < WORDS; at += step) array[at] = index + at;
    results[index] = array[index % 3 * step];
}

// The grids have more threads than the arena has room for.
void recurse_in_two_streams() {
    constexpr int COUNT = 96 * 84, FIBONACCI[] = {2, 3, 5, 8, 13};
    Buffer<int> first(COUNT), second(COUNT);
    cudaStream_t streams[2];
    for (cudaStream_t& stream : streams) CHECK(cudaStreamCreate(&stream));
    for (dim3 grid : {dim3(84), dim3(42, 2), dim3(3, 4, 7)}) {
        recurse<<<grid, dim3(32, 3), 0, streams[0]>>>(first);
        recurse<<<grid, dim3(32, 3), 0, streams[1]>>>(second);
    }
    std::vector<int> wanted(COUNT);
    for (int index = 0; index < COUNT; index++) wanted[index] = 3 * (index + FIBONACCI[index % 5]);
    EXPECT_EQUAL(first.read(), wanted);
    EXPECT_EQUAL(second.read(), wanted);

    use_array<16 << 10><<<84, 96>>>(first, 5000);
    for (int index = 0; index < COUNT; index++) wanted[index] = index + index % 3 * 5000;
    EXPECT_EQUAL(first.read(), wanted);
}

// Prints the MiB that the card has given out for it, and those that the program is told of.
template <class Launches>
void measure(Launches launches) {
    Buffer<int> results(MIB);
    increment<<<1, 1>>>(results);
    finish();
    int64_t held = ask_mock("memory_bytes"), free = free_bytes();
    launches(results);
    finish();
    printf("%ld %ld\n", (int64_t(ask_mock("memory_bytes")) - held) >> 20, (free - int64_t(free_bytes())) >> 20);
}

void measure_recursion() {
    measure([](int* results) {
        for (int threads : {32, 64, 100, 256, 1024}) recurse<<<300, threads>>>(results);
    });
}

void measure_arrays() {
    measure([](int* results) {
        use_array<4 << 10><<<300, 128>>>(results, 7);
        use_array<64 << 10><<<300, 128>>>(results, 7);
    });
}

void measure_small_array() {
    measure([](int* results) { use_array<900><<<300, 128>>>(results, 7); });
}

void run_out_of_memory() {
    Buffer<int> results(MIB);
    void* rest;
    CHECK(cudaMalloc(&rest, free_bytes() - 256 * MIB));
    use_array<100 << 10><<<1, 1024>>>(results, 7);
    EXPECT_STATUS(cudaGetLastError(), cudaErrorMemoryAllocation);
    CHECK(cudaFree(rest));
    size_t before = free_bytes();
    use_array<100 << 10><<<1, 1024>>>(results, 7);
    finish();
    EXPECT_STATUS(cudaMalloc(&rest, before), cudaErrorMemoryAllocation);
}

__global__ void count(int* total, int* copy) { *copy = atomicAdd(total + threadIdx.x / 32, 1); }

void use_host_atomics() {
    Buffer<int> device(1);
    int* host = pinned<int>(1);
    count<<<1, 1>>>(device, host);
    finish();
    count<<<1, 1>>>(host, device);
    puts(cudaGetErrorName(cudaGetLastError()));
    finish();
}

__global__ void print_or_trap(const int* value) {
    if (*value == 12345) printf("unlikely\n");
    if (*value == 54321) __trap();
}

// As a test framework does, it sets its handler late, and takes any fault for a crash.
void use_managed_memory() {
    int *values, pipe_ends[2], seen = 0;
    Buffer<int> other(1);
    CHECK(cudaMallocManaged(&values, 3 * MIB));
    CHECK(pipe(pipe_ends));
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    for (int* used : {static_cast<int*>(other), values}) {
        values[0] = 7 + seen;
        print_or_trap<<<1, 1>>>(used);
        signal(SIGSEGV, [](int) { _exit(3); });
        finish();
        CHECK(cudaEventRecord(event));
        CHECK(cudaMemsetAsync(other, 0, 4));
        EXPECT(write(pipe_ends[1], values, 4) == 4 && read(pipe_ends[0], &seen, 4) == 4);
    }
    EXPECT(values[0] == 14);
}

void poll_a_lost_device() {
    Buffer<int> values(1);
    hold_kernels();
    increment<<<1, 1>>>(values);
    EXPECT_STATUS(cudaStreamQuery(0), cudaErrorNotReady);
    ask_mock("lose_device");
    EXPECT_STATUS(cudaStreamQuery(0), cudaErrorLaunchFailure);
    cudaDeviceReset();
    exit(0);
}

void exit_during_a_kernel() {
    Buffer<int> values(1);
    hold_kernels();
    increment<<<1, 1>>>(values);
    printf("still in its buffer");
    exit(7);
}

void launch_on_a_lost_device() {
    Buffer<int> values(1);
    finish();
    if (on_mock) ask_mock("lose_device");
    increment<<<1, 1>>>(values);
    EXPECT_STATUS(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
    exit(0);
}

__global__ void meet(int* arrivals) {
    if (threadIdx.x == 0) atomicAdd(arrivals, 1);
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0 && *arrivals == gridDim.x) atomicAdd(arrivals + 1, 1);
}

void cooperate_as_offered() {
    EXPECT(attribute(cudaDevAttrCooperativeLaunch));
    for (int threads : on_mock ? std::vector{32, 160, 1024} : std::vector{64}) {
        for (int shared : {0, 5 << 10, 40 << 10}) {
            Buffer<int> arrivals(2);
            int each, *pointer = arrivals;
            CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, meet, threads, shared));
            int blocks = each * attribute(cudaDevAttrMultiProcessorCount);
            void* arguments[] = {&pointer};
            CHECK(cudaLaunchCooperativeKernel(meet, blocks, threads, arguments, shared));
            EXPECT(arrivals.read()[1] == blocks || on_mock);
        }
    }
}

struct Table {
    int values[1000];
};

__global__ void look_up(int* value, const __grid_constant__ Table table) { *value = table.values[*value]; }

// A call that waits for the first kernel never returns.
void call_behind_a_kernel() {
    Buffer<int> device(MIB);
    int* host = pinned<int>(MIB);
    std::vector<int> ordinary(MIB);
    for (size_t bytes : {size_t(4), size_t(128), size_t(40001), 2 * MIB}) {
        cudaStream_t stream;
        CHECK(cudaStreamCreate(&stream));
        hold_kernels();
        increment<<<1, 1, 0, stream>>>(device);
        CHECK(cudaMemcpyAsync(device, host, bytes, cudaMemcpyDefault, stream));
        CHECK(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDefault, stream));
        look_up<<<1, 1, 0, stream>>>(device, Table{});
        CHECK(cudaMemsetAsync(device, 0, bytes, stream));
        recurse<<<1, 1, 0, stream>>>(device);
        CHECK(cudaStreamCreate(&stream));
        increment<<<1, 1, 0, stream>>>(device);
        CHECK(cudaMemcpyAsync(device, ordinary.data(), bytes, cudaMemcpyDefault, stream));
        EXPECT_STATUS(cudaStreamQuery(stream), cudaErrorNotReady);
        ask_mock("hold_kernels", false);
        finish();
    }
}

void signal_beside_a_kernel() {
    Buffer<int> device(1);
    int* words = pinned<int>(2);
    cudaStream_t busy, stream;
    CHECK(cudaStreamCreate(&busy));
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    hold_kernels();
    CHECK(cuStreamWaitValue32(stream, CUdeviceptr(words), 1, CU_STREAM_WAIT_VALUE_EQ));
    CHECK(cuStreamWriteValue32(stream, CUdeviceptr(words + 1), 2, 0));
    increment<<<1, 1, 0, busy>>>(device);
    __atomic_store_n(words, 1, __ATOMIC_RELEASE);
    while (__atomic_load_n(words + 1, __ATOMIC_ACQUIRE) != 2) usleep(100);
    ask_mock("hold_kernels", false);
}

void describe() {
    printf("%d multiprocessors, integrated %d, copy engines %d, time limit %d\n%zu\n",
           attribute(cudaDevAttrMultiProcessorCount), attribute(cudaDevAttrIntegrated),
           attribute(cudaDevAttrAsyncEngineCount), attribute(cudaDevAttrKernelExecTimeout), free_bytes() >> 10);
}

// On the mock no kernel ends meanwhile, and only the copy engine moves data.
void copy_beside_a_kernel() {
    constexpr size_t ROWS = 1024, PITCH = 600, WIDTH = 555, COUNT = ROWS * PITCH;
    Buffer<int> device(COUNT), other(1);
    int *in = pinned<int>(COUNT), *out = pinned<int>(COUNT);
    std::iota(in, in + COUNT, 1);
    std::fill(out, out + COUNT, 0);
    cudaStream_t busy, stream;
    CHECK(cudaStreamCreate(&busy));
    CHECK(cudaStreamCreate(&stream));
    hold_kernels();
    increment<<<1, 1, 0, busy>>>(other);
    CHECK(cudaMemcpyAsync(device, in, 4 * COUNT, cudaMemcpyDefault, stream));
    if (!on_mock) increment<<<COUNT / 256, 256, 0, stream>>>(device);
    CHECK(cudaMemcpy2DAsync(out, 4 * PITCH, device, 4 * PITCH, 4 * WIDTH, ROWS, cudaMemcpyDefault, stream));
    CHECK(cudaStreamSynchronize(stream));
    if (on_mock) ask_mock("hold_kernels", false);
    for (size_t at = 0; at < COUNT; at++) EXPECT(out[at] == (at % PITCH < WIDTH ? in[at] + !on_mock : 0));
}

void copy_rows() {
    Buffer<char> from(MIB), to(MIB);
    finish();
    uint64_t before = ask_mock("kernels");
    CHECK(cudaMemcpy2D(to, 1024, from, 1000, 999, 1024, cudaMemcpyDefault));
    finish();
    EXPECT(ask_mock("kernels") - before == 1);
}

// Two ranges share a page, and their neighbours stay ordinary memory.
void register_neighbours() {
    constexpr int COUNT = 2560, ALL = 3 * COUNT;
    int* start = static_cast<int*>(mmap(nullptr, 4 * ALL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    int *ranges[] = {start + 100, start + 100 + COUNT}, *mapped;
    for (int* range : ranges) CHECK(cudaHostRegister(range, 4 * COUNT, cudaHostRegisterMapped));
    for (int* range : ranges) {
        CHECK(cudaHostGetDevicePointer(&mapped, range, 0));
        increment<<<COUNT / 256, 256>>>(mapped);
        finish();
        CHECK(cudaHostUnregister(range));
        Buffer<int> copy(ALL);
        CHECK(cudaMemcpy(copy, start, 4 * ALL, cudaMemcpyDefault));
        EXPECT(copy.read() == std::vector<int>(start, start + ALL) || on_mock);
    }
    EXPECT(std::count(start, start + ALL, 1) == 2 * COUNT || on_mock);
    EXPECT(attribute(cudaDevAttrCanUseHostPointerForRegisteredMem));
}

int main(int, char** arguments) {
#define SCENARIO(name) {#name, name}
    std::map<std::string, void (*)()> scenarios = {
        SCENARIO(recurse_in_two_streams), SCENARIO(measure_recursion),    SCENARIO(measure_arrays),
        SCENARIO(measure_small_array),    SCENARIO(run_out_of_memory),    SCENARIO(use_host_atomics),
        SCENARIO(use_managed_memory),     SCENARIO(poll_a_lost_device),   SCENARIO(launch_on_a_lost_device),
        SCENARIO(cooperate_as_offered),   SCENARIO(call_behind_a_kernel), SCENARIO(describe),
        SCENARIO(copy_beside_a_kernel),   SCENARIO(copy_rows),            SCENARIO(register_neighbours),
        SCENARIO(exit_during_a_kernel),   SCENARIO(signal_beside_a_kernel),
    };
    scenarios.at(arguments[1])();
}
