// Tiled products of halves and of bytes, each written with wmma and with ldmatrix and mma. Their twins
// are OpenBLAS's SGEMM and a product by VNNI. A and C lie row by row, and B column by column.
#include <cblas.h>
#include <mma.h>

#include "../host/native.cuh"

constexpr int SMALLEST = 256, LARGEST = 2048;

// A block computes 128 by 128 sums, and each of its warps 32 by 64.
constexpr int SIDE = 128, THREADS = 256, WARP_ROWS = 32, WARP_COLUMNS = 64;
// The bytes of each line that one round stages.
constexpr int DEPTH = 128, PITCH = DEPTH + 16;

using Staged = char[SIDE][PITCH];

template <class T>
__device__ void stage(Staged to, const T* from, int n) {
    constexpr int PER_LINE = DEPTH / sizeof(int4);
#pragma unroll
    for (int first = 0; first < SIDE; first += THREADS / PER_LINE) {
        int line = first + threadIdx.x / PER_LINE, piece = threadIdx.x % PER_LINE;
        ((int4*)to[line])[piece] = ((const int4*)(from + line * n))[piece];
    }
}

// Calls `multiply` with the warp's staged rows of A and columns of B, and gives the place of its sums.
template <class T, class Multiply>
__device__ int each_round(const T* a, const T* b, int n, Multiply multiply) {
    __shared__ __align__(32) Staged rows, columns;
    int warp = threadIdx.x / 32, top = warp / 2 * WARP_ROWS, left = warp % 2 * WARP_COLUMNS;
    for (int k = 0; k < n; k += DEPTH / sizeof(T)) {
        stage(rows, a + blockIdx.y * SIDE * n + k, n);
        stage(columns, b + blockIdx.x * SIDE * n + k, n);
        __syncthreads();
        multiply(rows + top, columns + left);
        __syncthreads();
    }
    return (blockIdx.y * SIDE + top) * n + blockIdx.x * SIDE + left;
}

template <class T, class Sum>
__global__ void with_wmma(const T* a, const T* b, Sum* c, int n) {
    using namespace nvcuda::wmma;
    constexpr int DOWN = WARP_ROWS / 16, ACROSS = WARP_COLUMNS / 16;
    fragment<accumulator, 16, 16, 16, Sum> sums[DOWN][ACROSS];
    for (auto& row : sums)
        for (auto& sum : row) fill_fragment(sum, 0);
    c += each_round(a, b, n, [&](Staged rows, Staged columns) {
#pragma unroll
        for (int k = 0; k < DEPTH; k += 16 * sizeof(T)) {
            fragment<matrix_a, 16, 16, 16, T, row_major> x[DOWN];
            fragment<matrix_b, 16, 16, 16, T, col_major> y[ACROSS];
            for (int i = 0; i < DOWN; i++) load_matrix_sync(x[i], (T*)&rows[16 * i][k], PITCH / sizeof(T));
            for (int j = 0; j < ACROSS; j++) load_matrix_sync(y[j], (T*)&columns[16 * j][k], PITCH / sizeof(T));
            for (int i = 0; i < DOWN; i++)
                for (int j = 0; j < ACROSS; j++) mma_sync(sums[i][j], x[i], y[j], sums[i][j]);
        }
    });
    for (int i = 0; i < DOWN; i++)
        for (int j = 0; j < ACROSS; j++) store_matrix_sync(c + 16 * (i * n + j), sums[i][j], n, mem_row_major);
}

__device__ void load_tiles(unsigned (&to)[4], const char* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(unsigned(__cvta_generic_to_shared(row))));
}

#define MMA(form, kind)                                                                                    \
    asm("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : kind(c[0]), kind(c[1]), kind(c[2]), kind(c[3])                                                   \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

__device__ void mma(float* c, const unsigned* a, const unsigned* b) { MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f"); }
__device__ void mma(int* c, const unsigned* a, const unsigned* b) { MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r"); }

template <class T, class Sum>
__global__ void with_mma(const T* a, const T* b, Sum* c, int n) {
    constexpr int DOWN = WARP_ROWS / 16, ACROSS = WARP_COLUMNS / 8;
    int lane = threadIdx.x % 32;
    Sum sums[DOWN][ACROSS][4] = {};
    c += each_round(a, b, n, [&](Staged rows, Staged columns) {
#pragma unroll
        for (int k = 0; k < DEPTH; k += 32) {
            unsigned x[DOWN][4], y[ACROSS / 2][4];
            for (int i = 0; i < DOWN; i++) load_tiles(x[i], &rows[16 * i + lane % 16][k + lane / 16 * 16]);
            for (int j = 0; j < ACROSS / 2; j++)
                load_tiles(y[j], &columns[16 * j + lane / 16 * 8 + lane % 8][k + lane / 8 % 2 * 16]);
            for (int i = 0; i < DOWN; i++)
                for (int j = 0; j < ACROSS; j++) mma(sums[i][j], x[i], &y[j / 2][j % 2 * 2]);
        }
    });
#pragma unroll
    for (int i = 0; i < DOWN; i++)
#pragma unroll
        for (int j = 0; j < ACROSS; j++)
            for (int e = 0; e < 4; e++)
                c[(16 * i + lane / 4 + e / 2 * 8) * n + 8 * j + lane % 4 * 2 + e % 2] = sums[i][j][e];
}

void sgemm(const float* a, const float* b, float* c, int n) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, n, n, n, 1, a, n, b, n, 0, c, n);
}

#ifdef __AVX512VNNI__
// VNNI takes one factor unsigned, so B gets a bias, which adds an excess to each row of sums.
// A thread packs 32 columns at a time, and keeps 8 by 32 sums in registers.
void vnni(const signed char* a, const signed char* b, int* c, int n) {
    constexpr int ROWS = 8, COLUMNS = 32;
    const __m512i bias = _mm512_set1_epi8(-128), lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    int excess[LARGEST];
    on_cores(n, [&](int begin, int end) {
        for (int row = begin; row < end; row++) {
            __m512i sum = _mm512_setzero_si512();
            for (int k = 0; k < n; k += 64) sum = _mm512_dpbusd_epi32(sum, bias, _mm512_loadu_si512(a + row * n + k));
            excess[row] = _mm512_reduce_add_epi32(sum);
        }
    });
    on_cores(n / COLUMNS, [=, &excess](int begin, int end) {
        __m512i panel[LARGEST / 4][2], starts = _mm512_mullo_epi32(lanes, _mm512_set1_epi32(n));
        for (int left = begin * COLUMNS; left < end * COLUMNS; left += COLUMNS) {
            for (int j = 0; j < 2; j++)
                for (int k = 0; k < n; k += 4)
                    panel[k / 4][j] = _mm512_xor_si512(_mm512_i32gather_epi32(starts, b + (left + 16 * j) * n + k, 1), bias);
            for (int top = 0; top < n; top += ROWS) {
                __m512i sums[ROWS][2];
                for (int i = 0; i < ROWS; i++) sums[i][0] = sums[i][1] = _mm512_set1_epi32(-excess[top + i]);
                for (int k = 0; k < n; k += 4) {
                    for (int i = 0; i < ROWS; i++) {
                        int word;
                        memcpy(&word, a + (top + i) * n + k, sizeof word);
                        // With the intrinsic, GCC copies each sum in every round.
                        for (int j = 0; j < 2; j++)
                            asm("vpdpbusd %2, %1, %0" : "+v"(sums[i][j]) : "v"(panel[k / 4][j]), "v"(_mm512_set1_epi32(word)));
                    }
                }
                for (int i = 0; i < ROWS; i++)
                    for (int j = 0; j < 2; j++) _mm512_storeu_si512(c + (top + i) * n + left + 16 * j, sums[i][j]);
            }
        }
    });
}
#endif

// The factors are whole numbers below `bound`, so that every sum is exact.
template <class T, class Sum, class Wide>
void benchmark(const std::string& type, int bound, void (*twin)(const Wide*, const Wide*, Sum*, int)) {
    for (int n = SMALLEST; n <= LARGEST; n *= 2) {
        auto numbers = random_values<int>(2 * n * n, -bound, bound - 1);
        Shared<T> ours(std::vector<T>(numbers.begin(), numbers.end()));
        Shared<Wide> theirs(std::vector<Wide>(numbers.begin(), numbers.end()));
        Shared<Sum> c(n * n);
        for (auto [name, kernel] : {std::pair{"_mma_", &with_mma<T, Sum>}, {"_wmma_", &with_wmma<T, Sum>}}) {
            auto launch = [&, kernel = kernel] { kernel<<<dim3(n / SIDE, n / SIDE), THREADS>>>(ours, ours + n * n, c, n); };
            compare(type + name + std::to_string(n), c, 0, launch, [&] { twin(theirs, theirs + n * n, c, n); });
        }
    }
}

int main() {
    if (const char* threads = getenv("ANYWARP_THREADS"); threads && *threads) openblas_set_num_threads(atoi(threads));
    benchmark<half>("f16", 8, sgemm);
#ifdef __AVX512VNNI__
    benchmark<signed char>("s8", 128, vnni);
#endif
}
