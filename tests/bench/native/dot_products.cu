// Products of a matrix of bytes and a vector, with `dp4a`: plain, and in llama.cpp's blocks of 32
// numbers that share a scale.
#include <cuda_fp16.h>

#include "../host/native.cuh"

template <class T>
__device__ T warp_sum(T sum) {
    for (int distance = 16; distance; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    return sum;
}

// Of a block of 32 by 4 threads. Only the first warp gets it.
template <class T>
__device__ T block_sum(T sum) {
    __shared__ T others[3][32];
    if (threadIdx.y > 0) others[threadIdx.y - 1][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y > 0) return 0;
    for (auto& warp : others) sum += warp[threadIdx.x];
    return warp_sum(sum);
}

__device__ int dot(int a, int b, int sum) { return __dp4a(a, b, sum); }

__device__ int dot(int4 a, int4 b, int sum) {
    return dot(a.w, b.w, dot(a.z, b.z, dot(a.y, b.y, dot(a.x, b.x, sum))));
}

template <class Piece>
__global__ void warp_per_row(const Piece* matrix, const Piece* vector, int* out, int pieces) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32, sum = 0;
    for (int i = lane; i < pieces; i += 32) sum = dot(matrix[size_t(row) * pieces + i], vector[i], sum);
    sum = warp_sum(sum);
    if (lane == 0) out[row] = sum;
}

__global__ void block_per_row(const int* matrix, const int* vector, int* out, int words) {
    int thread = 32 * threadIdx.y + threadIdx.x, sum = 0;
    for (int i = thread; i < words; i += 128) sum = dot(matrix[size_t(blockIdx.x) * words + i], vector[i], sum);
    sum = block_sum(sum);
    if (thread == 0) out[blockIdx.x] = sum;
}

struct Weights {
    half scale;
    int8_t numbers[32];
};

struct Activations {
    half2 scale_and_sum;
    int8_t numbers[32];
};

// Four threads share a block of weights, which is aligned to only two bytes.
__global__ void quantised(const Weights* matrix, const Activations* vector, float* out, int blocks) {
    int thread = 32 * threadIdx.y + threadIdx.x, first = 2 * (thread % 4);
    float sum = 0;
    for (int i = thread / 4; i < blocks; i += 32) {
        const Weights& weights = matrix[blockIdx.x * blocks + i];
        auto* shorts = (const uint16_t*)weights.numbers;
        int products = 0;
        for (int k = first; k < first + 2; k++)
            products = dot(shorts[2 * k] | shorts[2 * k + 1] << 16, ((const int*)vector[i].numbers)[k], products);
        sum += __half2float(weights.scale) * __low2float(vector[i].scale_and_sum) * products;
    }
    sum = block_sum(sum);
    if (thread == 0) out[blockIdx.x] = sum;
}

// Adds the products of unsigned and signed bytes. Without VNNI, the unsigned are at most 128.
__m256i add_products(__m256i sums, __m256i a, __m256i b) {
#ifdef __AVX512VNNI__
    return _mm256_dpbusd_epi32(sums, a, b);
#elif defined __AVXVNNI__
    return _mm256_dpbusd_avx_epi32(sums, a, b);
#else
    return _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(a, b), _mm256_set1_epi16(1)));
#endif
}

// Of 32 signed bytes each. The second must not hold -128.
__m256i add_signed_products(__m256i sums, const int8_t* a, const int8_t* b) {
    __m256i x = _mm256_loadu_si256((const __m256i*)a), y = _mm256_loadu_si256((const __m256i*)b);
    return add_products(sums, _mm256_abs_epi8(x), _mm256_sign_epi8(y, x));
}

void plain_twin(const int8_t* matrix, const int8_t* vector, int* out, int rows, int columns) {
    on_cores(rows, [=](long begin, long end) {
#ifdef __AVX512VNNI__
        // The matrix is made unsigned by a bias, whose share is the same in every row.
        const __m512i bias = _mm512_set1_epi8(-128), *x = (const __m512i*)vector;
        __m512i excess = {};
        for (int i = 0; i < columns / 64; i++) excess = _mm512_dpbusd_epi32(excess, bias, x[i]);
        for (long row = begin; row < end; row++) {
            auto* a = (const __m512i*)(matrix + row * columns);
            __m512i sums[4] = {};
            for (int i = 0; i < columns / 64; i += 4)
                for (int k = 0; k < 4; k++) sums[k] = _mm512_dpbusd_epi32(sums[k], a[i + k] ^ bias, x[i + k]);
            __m512i sum = _mm512_add_epi32(_mm512_add_epi32(sums[0], sums[1]), _mm512_add_epi32(sums[2], sums[3]));
            out[row] = _mm512_reduce_add_epi32(_mm512_sub_epi32(sum, excess));
        }
#else
        for (long row = begin; row < end; row++) {
            __m256i sums = {};
            for (int i = 0; i < columns; i += 32) sums = add_signed_products(sums, matrix + row * columns + i, vector + i);
            out[row] = 0;
            for (int k = 0; k < 8; k++) out[row] += __v8si(sums)[k];
        }
#endif
    });
}

void quantised_twin(const Weights* matrix, const Activations* vector, float* out, int rows, int blocks) {
    auto single = [](const void* half) { return _cvtsh_ss(*(const uint16_t*)half); };
    on_cores(rows, [=](long begin, long end) {
        for (long row = begin; row < end; row++) {
            __m256 sums = {};
            for (int i = 0; i < blocks; i++) {
                const Weights& weights = matrix[row * blocks + i];
                __m256i products = add_signed_products(__m256i{}, weights.numbers, vector[i].numbers);
                float scale = single(&weights.scale) * single(&vector[i].scale_and_sum);
                sums = _mm256_fmadd_ps(_mm256_set1_ps(scale), _mm256_cvtepi32_ps(products), sums);
            }
            out[row] = sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
        }
    });
}

void plain_cases(const std::string& size, int rows, int columns) {
    Shared<int8_t> matrix(random_values<int8_t>(rows * columns, -128, 128)), vector(random_values<int8_t>(columns, -127, 128));
    Shared<int> out(rows);
    auto beside = [&](const char* name, auto launch) {
        compare(name + size, out, 0, launch, [&] { plain_twin(matrix, vector, out, rows, columns); });
    };
    auto *a = (int*)matrix.data(), *x = (int*)vector.data();
    beside("dp4a_warp_per_row", [&] { warp_per_row<<<rows / 8, 256>>>(a, x, out, columns / 4); });
    beside("dp4a_by_16_bytes", [&] { warp_per_row<<<rows / 8, 256>>>((int4*)a, (int4*)x, out, columns / 16); });
    beside("dp4a_block_per_row", [&] { block_per_row<<<rows, dim3(32, 4)>>>(a, x, out, columns / 4); });
}

void quantised_case(const std::string& size, int rows, int blocks) {
    Shared<Weights> matrix(rows * blocks);
    Shared<Activations> vector(blocks);
    auto fill = [](int8_t (&numbers)[32]) {
        for (int8_t& number : numbers) number = int(random_bits() % 255) - 127;
        return (1 + random_bits() % 100) / 10000.f;
    };
    for (int i = 0; i < rows * blocks; i++) matrix[i].scale = fill(matrix[i].numbers);
    for (int i = 0; i < blocks; i++) vector[i].scale_and_sum = __float2half2_rn(fill(vector[i].numbers));
    Shared<float> out(rows);
    compare(
        "dp4a_q8_0" + size, out, 1e-4, [&] { quantised<<<rows, dim3(32, 4)>>>(matrix, vector, out, blocks); },
        [&] { quantised_twin(matrix, vector, out, rows, blocks); });
}

int main() {
    const int columns = 4096;
    for (auto [size, rows] : {std::pair("/768KiB", 192), {"/8MiB", 2048}, {"/96MiB", 24576}}) {
        plain_cases(size, rows, columns);
        quantised_case(size, rows, columns / 32);
    }
}
