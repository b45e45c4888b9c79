// Kernels for each of the compiler's fast paths. It prints a hash of each one's results, which are
// exact, and so the same whichever form a kernel takes. An argument picks the kernels that start with it.
#include <mma.h>

#include <algorithm>
#include <string>

#include "../programs/check.cuh"

using namespace nvcuda::wmma;

#define KERNEL(name) extern "C" __global__ void name(const int* in, int* out, int rounds)

const int WORDS = 8192;
const unsigned ALL = 0xffffffff;

// The input's thirds hold small halves, random bits and small floats.
__device__ const half* halves(const int* in) { return (const half*)in; }
__device__ const int* bits(const int* in) { return in + WORDS; }
__device__ const float* floats(const int* in) { return (const float*)in + 2 * WORDS; }
__device__ int warp() { return threadIdx.x / 32; }

KERNEL(matrices_round_a_loop) {
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    load_matrix_sync(c, floats(in) + 16 * warp(), 32, mem_col_major);
#pragma unroll 1
    for (int k = 0; k < rounds; k++) {
        load_matrix_sync(a, halves(in) + 16 * k, 64);
        load_matrix_sync(b, halves(in) + 2048 + 16 * (k + warp()), 80);
        mma_sync(c, a, b, c);
    }
    for (float& sum : c.x) sum *= 0.5f;
    store_matrix_sync((float*)out + 16 * warp(), c, 32, mem_row_major);
}

// Sums of halves, a tall shape, transposed factors, and a product that some rounds skip.
KERNEL(matrices_of_halves) {
    fragment<matrix_a, 32, 8, 16, half, col_major> a;
    fragment<matrix_b, 32, 8, 16, half, row_major> b;
    fragment<accumulator, 32, 8, 16, half> c;
    fill_fragment(c, __float2half(1));
    load_matrix_sync(b, halves(in) + 8 * warp(), 16);
#pragma unroll 1
    for (int k = 0; k < rounds; k++) {
        if (k == warp()) continue;
        load_matrix_sync(a, halves(in) + 512 * k, 32);
        mma_sync(c, a, b, c);
    }
    store_matrix_sync((half*)out + 256 * warp(), c, 32, mem_col_major);
}

// Lanes change their own sums, some behind a branch, and the factors come from the round before.
KERNEL(matrices_that_lanes_touch) {
    fragment<matrix_a, 16, 16, 8, precision::tf32, row_major> a;
    fragment<matrix_b, 16, 16, 8, precision::tf32, row_major> b;
    fragment<accumulator, 16, 16, 8, float> c;
    fill_fragment(c, -0.0f);
    load_matrix_sync(a, floats(in), 8);
#pragma unroll 1
    for (int k = 1; k <= rounds; k++) {
        load_matrix_sync(b, floats(in) + 128 * (k + warp()), 16);
        for (float& term : b.x) term = __float_to_tf32(term);
        mma_sync(c, a, b, c);
        load_matrix_sync(a, floats(in) + 256 * k, 8);
        for (int i = 0; i < 4; i++) c.x[i] += threadIdx.x % 5;
        if (threadIdx.x % 3 == k) c.x[5] = floats(in)[threadIdx.x], out[4096 + threadIdx.x] = k;
    }
    for (int i = 0; i < 8; i++) out[8 * threadIdx.x + i] = __float_as_int(c.x[i]);
}

// A swizzled tile in shared memory, read by `ldmatrix` in both directions and in pieces.
KERNEL(matrices_from_shared_memory) {
    __shared__ __align__(128) int tile[2048];
    for (int i = threadIdx.x; i < 2048; i += blockDim.x) tile[i] = in[i];
    __syncthreads();
    unsigned start = __cvta_generic_to_shared(tile), lane = threadIdx.x % 32, a[4], b[4];
    float f[4] = {};
    int n[4] = {1, 2, 3, 4};
#pragma unroll 1
    for (int k = 0; k < rounds; k++) {
        unsigned row = start + 128 * (lane + 8 * warp()) + ((16 * (lane % 8)) ^ (32 * k));
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(row));
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                     : "=r"(b[0]), "=r"(b[1]) : "r"(row + 1024));
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                     : "=r"(b[2]), "=r"(b[3]) : "r"(row + 2048));
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(f[0]), "+f"(f[1]), "+f"(f[2]), "+f"(f[3])
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
        asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+r"(n[0]), "+r"(n[1]), "+r"(n[2]), "+r"(n[3])
            : "r"(a[0]), "r"(a[2]), "r"(a[1]), "r"(a[3]), "r"(b[3]), "r"(b[2]));
    }
    for (int i = 0; i < 4; i++) out[8 * threadIdx.x + i] = __float_as_int(f[i]), out[8 * threadIdx.x + 4 + i] = n[i];
}

KERNEL(subnormal_matrices) {
    unsigned a = bits(in)[threadIdx.x] & 0x80078007, b = 0x3f803f80;
    float f[4] = {};
    asm("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %4}, {%5}, {%0, %1, %2, %3};"
        : "+f"(f[0]), "+f"(f[1]), "+f"(f[2]), "+f"(f[3]) : "r"(a), "r"(b));
    for (int i = 0; i < 4; i++) out[4 * threadIdx.x + i] = __float_as_int(f[i]);
}

KERNEL(halves_in_pairs) {
    const half2* pairs = (const half2*)halves(in) + threadIdx.x;
    ((half2*)out)[threadIdx.x] = __hadd2_rn(__hfma2(pairs[0], pairs[64], pairs[128]), pairs[192]);
}

KERNEL(dot_products) { out[threadIdx.x] = __dp4a(bits(in)[threadIdx.x], bits(in)[64 + threadIdx.x], rounds); }

KERNEL(extremes) {
    float zero = __int_as_float(bits(in)[threadIdx.x] & 1 << 31), other = floats(in)[threadIdx.x];
    out[threadIdx.x] = __float_as_int(fminf(zero, other));
}

// No other form gives the same last bits, except for these inputs.
KERNEL(approximations) { out[threadIdx.x] = __float_as_int(exp2f(floats(in)[threadIdx.x])); }

KERNEL(reductions) {
    float sum = bits(in)[threadIdx.x];
    int most = bits(in)[64 + threadIdx.x], before = most, part = most;
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(ALL, sum, step);
    for (int step = 1; step < 32; step *= 2) most = max(most, __shfl_xor_sync(ALL, most, step));
    for (int step = 1; step < 32; step *= 2) {
        int theirs = __shfl_up_sync(ALL, before, step);
        if (threadIdx.x % 32 >= step) before += theirs;
    }
    // These look alike, and are not: every lane's part counts, and segments have eight lanes.
    for (int step = 16; step > 0; step /= 2) part += __shfl_down_sync(ALL, part, step);
    for (int step = 4; step > 0; step /= 2) most ^= __shfl_down_sync(ALL, most * before, step, 8);
    if (threadIdx.x % 32 == 0) out[warp()] = __float_as_int(sum);
    if (threadIdx.x % 8 < 2) out[64 + threadIdx.x] = most;
    out[128 + threadIdx.x] = before, out[192 + threadIdx.x] = part;
}

// A plain load of the same word must not take the volatile one's place, nor pass it its caching.
KERNEL(uncached_access) {
    __shared__ volatile short passed[64];
    int me = threadIdx.x, seen = ((const volatile int*)bits(in))[me];
    passed[me] = seen + bits(in)[me];
    __syncwarp();
    ((volatile char*)out)[me] = passed[me ^ 1];
    __threadfence_system();
    ((volatile long long*)out)[64 + me] = seen;
}

KERNEL(shuffle_of_16_bits) {
    unsigned short own = ((const unsigned short*)bits(in))[threadIdx.x];
    unsigned short theirs = __shfl_sync(ALL, own, threadIdx.x * rounds);
    if (threadIdx.x % 4 == 0) ((unsigned short*)out)[threadIdx.x] = theirs;
}

KERNEL(vote) { out[threadIdx.x] = bits(in)[threadIdx.x] < 0 ? __ballot_sync(__activemask(), in[threadIdx.x] & 0x400) : 0; }

KERNEL(clock_runs) {
    long long start = clock64();
    while (clock64() == start) {}
    out[threadIdx.x] = clock64() > start;
}

KERNEL(doubles_in_a_warp) {
    double own = floats(in)[threadIdx.x];
    ((double*)out)[threadIdx.x] = __shfl_xor_sync(ALL, own / rounds, 1);
}

KERNEL(doubles_alone) { ((double*)out)[threadIdx.x] = (floats(in)[threadIdx.x] + 0.1) / rounds; }

// More values are live than a thread's usual registers hold.
KERNEL(many_values) {
    int kept[80];
    for (int i = 0; i < 80; i++) kept[i] = bits(in)[64 * i + threadIdx.x];
#pragma unroll 1
    for (int k = 0; k < rounds; k++) {
        for (int i = 0; i < 80; i++) kept[i] ^= kept[(i + 7) % 80] >> 1;
        kept[0] = __shfl_xor_sync(ALL, kept[0], 1);
    }
    for (int i = 0; i < 80; i++) out[64 * i + threadIdx.x] = kept[i];
}

int main(int count, char** arguments) {
    std::vector<int> input(3 * WORDS);
    for (int i = 0; i < WORDS; i++) {
        for (int side = 0; side < 2; side++) ((half*)input.data())[2 * i + side] = int(random_bits() % 7) - 3;
        input[WORDS + i] = random_bits();
        ((float*)input.data())[2 * WORDS + i] = int(random_bits() % 7) - 3;
    }
    Buffer<int> in(input);
#define NAMED(kernel) std::pair(#kernel, kernel)
    for (auto [name, kernel] : {NAMED(matrices_round_a_loop), NAMED(matrices_of_halves), NAMED(matrices_that_lanes_touch),
                                NAMED(matrices_from_shared_memory), NAMED(subnormal_matrices), NAMED(halves_in_pairs),
                                NAMED(dot_products), NAMED(extremes), NAMED(approximations), NAMED(reductions),
                                NAMED(uncached_access), NAMED(shuffle_of_16_bits), NAMED(vote), NAMED(clock_runs),
                                NAMED(doubles_alone), NAMED(doubles_in_a_warp), NAMED(many_values)}) {
        auto is_picked = [name = std::string(name)](const char* start) { return name.find(start) == 0; };
        if (count > 1 && std::none_of(arguments + 1, arguments + count, is_picked)) continue;
        unsigned hash = 0;
        // With no rounds, a loop's first values are its last.
        for (int rounds : {3, 0}) {
            if (rounds == 0 && name[0] != 'm') break;
            Buffer<int> out(WORDS);
            kernel<<<1, 64>>>(in, out, rounds);
            CHECK(cudaGetLastError());
            for (int word : out.read()) hash = hash * 31 + word + (hash >> 27);
        }
        printf("%s %08x\n", name, hash);
    }
}
