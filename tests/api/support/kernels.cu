// The kernels that the API tests launch.
#include <cooperative_groups.h>

#include <cassert>
#include <cstdio>

struct Pair {
    short first;
    long long second;
};

enum Geometry { LINEAR, LINE, PLANE, VOLUME, LAYERS, CUBE, MIPMAP };

extern "C" {

__device__ int counter = 7;
__constant__ int step = 3;
__managed__ int managed_counter = 5;

__global__ void advance() {
    counter += step;
    managed_counter += step;
}

__global__ void append_digit(int* number, int digit) { *number = *number * 10 + digit; }

__global__ void count_threads(int* total) { atomicAdd(total, 1); }

__global__ void add_arguments(char small, Pair pair, float real, long long* sum) {
    *sum = small + pair.first + pair.second + (long long)real;
}

__global__ void __launch_bounds__(64) reverse_in_static(int* values) {
    __shared__ int copy[64];
    copy[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = copy[blockDim.x - 1 - threadIdx.x];
}

__global__ void reverse_in_dynamic(int* values, int start) {
    extern __shared__ int area[];
    area[start + threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = area[start + blockDim.x - 1 - threadIdx.x];
}

// Counts the blocks that, after the barrier, see that all have arrived.
__global__ void meet(int* arrived, int* witnesses) {
    if (threadIdx.x == 0) atomicAdd(arrived, 1);
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0 && atomicAdd(arrived, 0) == gridDim.x) atomicAdd(witnesses, 1);
}

__global__ void try_malloc(int* succeeded, size_t bytes) {
    void* volatile memory = malloc(bytes);
    *succeeded = memory != nullptr;
    free(memory);
}

__global__ void trap() { __trap(); }

__global__ void assert_positive(int number) { assert(number > 0); }

__global__ void say(int first, int count) {
    for (int line = first; line < first + count; line++) printf("line %d\n", line);
}

__device__ void raise_first_and_await_second(volatile int* flags) {
    __threadfence_system();
    flags[0] = 1;
    while (!flags[1]) {}
}

__global__ void await_flag(int* flags) { raise_first_and_await_second(flags); }

__global__ void say_and_wait(int* flags) {
    printf("waiting\n");
    raise_first_and_await_second(flags);
}

// Each line takes the room of the text, which is not shown.
__global__ void chatter_and_assert(const char* text, int count) {
    for (int line = 0; line < count; line++) printf("%.0s%d\n", text, line);
    assert(count < 0);
}

__global__ void sample(float* texel, cudaTextureObject_t texture, Geometry geometry, float x,
                       float y, float z) {
    switch (geometry) {
        case LINEAR: *texel = tex1Dfetch<float>(texture, (int)x); break;
        case LINE: *texel = tex1D<float>(texture, x); break;
        case PLANE: *texel = tex2D<float>(texture, x, y); break;
        case VOLUME: *texel = tex3D<float>(texture, x, y, z); break;
        case LAYERS: *texel = tex2DLayered<float>(texture, x, y, (int)z); break;
        case CUBE: *texel = texCubemap<float>(texture, x, y, z); break;
        case MIPMAP: *texel = tex2DLod<float>(texture, x, y, z); break;
    }
}

__global__ void double_texel(cudaSurfaceObject_t surface, int x, int y) {
    surf2Dwrite(2 * surf2Dread<float>(surface, 4 * x, y), surface, 4 * x, y);
}
}
