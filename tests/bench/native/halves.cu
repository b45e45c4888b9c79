// Elementwise arithmetic on f16 and bf16. The twins round after each operation, as the kernels do,
// but take the short ways: their fused products round twice, and their bf16 may flush subnormals.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../host/native.cuh"

template <class Pair>
__global__ void axpy(Pair a, const Pair* x, const Pair* y, Pair* out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = __hfma2(a, x[i], y[i]);
}

__global__ void add(const half* x, const half* y, half* out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = x[i] + y[i];
}

__global__ void relu_residual(half2 scale, half2 bias, const half2* x, const half2* y, half2* out, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        out[i] = __hmax2(x[i] * scale + bias, __float2half2_rn(0)) + y[i];
}

struct __align__(16) Eight {
    half2 pairs[4];
};

__global__ void gate(const Eight* x, const Eight* y, Eight* out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    Eight a = x[i], b = y[i];
    for (int k = 0; k < 4; k++) a.pairs[k] = __hmul2(__hadd2(a.pairs[k], b.pairs[k]), b.pairs[k]);
    out[i] = a;
}

__global__ void blend_in_singles(float weight, const half2* x, const half2* y, half2* out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float2 a = __half22float2(x[i]), b = __half22float2(y[i]);
    out[i] = __floats2half2_rn(weight * a.x + b.x, weight * a.y + b.y);
}

#ifdef __AVX512F__
#define VECTOR(operation) _mm512_##operation
using Singles = __m512;
using Halves = __m256i;
#else
#define VECTOR(operation) _mm256_##operation
using Singles = __m256;
using Halves = __m128i;
#endif
const int WIDTH = sizeof(Singles) / sizeof(float);

Singles widen(Halves halves) { return VECTOR(cvtph_ps)(halves); }
Halves narrow(Singles singles) { return VECTOR(cvtps_ph)(singles, 0); }
Singles rounded(Singles singles) { return widen(narrow(singles)); }
Singles splat(float number) { return VECTOR(set1_ps)(number); }

Singles widen_bf16(Halves halves) { return Singles(VECTOR(slli_epi32)(VECTOR(cvtepu16_epi32)(halves), 16)); }

Halves narrow_bf16(Singles singles) {
#ifdef __AVX512BF16__
    return Halves(_mm512_cvtneps_pbh(singles));
#else
    typedef unsigned Words __attribute__((vector_size(sizeof(Singles))));
    typedef unsigned short Shorts __attribute__((vector_size(sizeof(Halves))));
    Words bits = Words(singles);
    return Halves(__builtin_convertvector((bits + 0x7fff + (bits >> 16 & 1)) >> 16, Shorts));
#endif
}

template <auto Widen = widen, auto Narrow = narrow, class Function>
void each_vector(const void* x, const void* y, void* out, int count, Function function) {
    on_cores(count / WIDTH, [=](long begin, long end) {
        auto *a = (const Halves*)x, *b = (const Halves*)y;
        auto* result = (Halves*)out;
        for (long i = begin; i < end; i++) result[i] = Narrow(function(Widen(a[i]), Widen(b[i])));
    });
}

// A stretch of random numbers, again and again.
template <class T>
std::vector<T> inputs(int count) {
    auto some = random_values<T>(10007, -2, 2);
    std::vector<T> values(count);
    for (int i = 0; i < count; i++) values[i] = some[i % some.size()];
    return values;
}

void f16_cases(const std::string& size, int count) {
    Shared<half> x(inputs<half>(count)), y(inputs<half>(count)), out(count);
    auto *x2 = (half2*)x.data(), *y2 = (half2*)y.data(), *out2 = (half2*)out.data();
    const int pairs = count / 2, blocks = blocks_for(pairs, 256);
    const half2 scale = __float2half2_rn(1.375f), bias = __float2half2_rn(0.25f);
    auto beside = [&](const char* name, auto launch, auto twin) {
        compare(name + size, out, 0x1p-9, launch, [&] { each_vector(x, y, out, count, twin); });
    };
    auto scale_and_add = [](Singles a, Singles b) { return splat(1.375f) * a + b; };
    beside("half2_axpy", [&] { axpy<<<blocks, 256>>>(scale, x2, y2, out2, pairs); }, scale_and_add);
    beside("half2_in_singles", [&] { blend_in_singles<<<blocks, 256>>>(1.375f, x2, y2, out2, pairs); }, scale_and_add);
    beside(
        "half2_relu_residual", [&] { relu_residual<<<blocks / 4, 256>>>(scale, bias, x2, y2, out2, pairs); },
        [](Singles a, Singles b) { return VECTOR(max_ps)(rounded(a * splat(1.375f) + splat(0.25f)), splat(0)) + b; });
    beside(
        "half2_by_16_bytes", [&] { gate<<<blocks / 4, 256>>>((Eight*)x2, (Eight*)y2, (Eight*)out2, pairs / 4); },
        [](Singles a, Singles b) { return rounded(a + b) * b; });
    beside("half_add", [&] { add<<<2 * blocks, 256>>>(x, y, out, count); }, [](Singles a, Singles b) { return a + b; });
}

void bf16_cases(const std::string& size, int count) {
    using Pair = nv_bfloat162;
    Shared<nv_bfloat16> x(inputs<nv_bfloat16>(count)), y(inputs<nv_bfloat16>(count)), out(count);
    auto *x2 = (Pair*)x.data(), *y2 = (Pair*)y.data(), *out2 = (Pair*)out.data();
    const Pair scale = __float2bfloat162_rn(1.375f);
    auto scale_and_add = [](Singles a, Singles b) { return splat(1.375f) * a + b; };
    compare(
        "bfloat162_axpy" + size, out, 0x1p-6,
        [&] { axpy<<<blocks_for(count / 2, 256), 256>>>(scale, x2, y2, out2, count / 2); },
        [&] { each_vector<widen_bf16, narrow_bf16>(x, y, out, count, scale_and_add); });
}

int main() {
    for (auto [size, count] : {std::pair("/768KiB", 1 << 17), {"/6MiB", 1 << 20}, {"/96MiB", 1 << 24}}) {
        f16_cases(size, count);
        bf16_cases(size, count);
    }
}
