// Times cuBLAS's products beside OpenBLAS's and MKL's, on the same memory.
//
// Usage: products OPENBLAS MKL LARGEST [FILTER or NAME...]
// It leaves out products of more than LARGEST operations. For each of the others it prints the family,
// the name, the operations and the seconds of each of the three.
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include "../../programs/check.cuh"
#include "peers.h"

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Calls `use` with a null pointer to the type of a factor's real numbers, and one to D's.
template <class Use>
static auto with_types(Type type, Use use) {
    switch (type) {
        case F16: return use((__half*)0, (__half*)0);
        case BF16: return use((__nv_bfloat16*)0, (__nv_bfloat16*)0);
        case I8: return use((signed char*)0, (int*)0);
        case F32:
        case C32: return use((float*)0, (float*)0);
        default: return use((double*)0, (double*)0);
    }
}

// Small whole numbers, the same in every type, so that all sides must agree exactly.
class Matrices : public Operands {
  public:
    Matrices(const Shape& s, Type type)
        : type_(type), each_(s.batches * (type >= C32 ? 2 : 1)), results_(s.c_count() * each_) {
        with_types(type, [&](auto* factor, auto*) {
            a = filled(factor, s.a_count() * each_, -1);
            // MKL takes these bytes as unsigned.
            b = filled(factor, s.b_count() * each_, 0);
            CHECK(cudaMallocManaged(&c, results_ * std::max(sizeof(*factor), sizeof(float))));
        });
    }
    Matrices(const Matrices&) = delete;
    ~Matrices() {
        for (void* memory : {a, b, c}) CHECK(cudaFree(memory));
    }

    void clear() { memset(c, 0, results_ * (type_ == F64 || type_ == C64 ? sizeof(double) : sizeof(float))); }

    // Some thousands of D's numbers, from all over it, rounded as they are in another type.
    std::vector<double> samples(Type rounded_as) const {
        std::vector<double> samples;
        with_types(type_, [&](auto*, auto* result) {
            for (long place = results_ - 1; place >= 0; place -= results_ / 4096 | 1) {
                float value = static_cast<decltype(result)>(c)[place];
                samples.push_back(
                    with_types(rounded_as, [&](auto*, auto* as) { return float(std::decay_t<decltype(*as)>(value)); }));
            }
        });
        return samples;
    }

  private:
    template <class T>
    static T* filled(T* memory, long count, int least) {
        constexpr long PERIOD = 1021;
        T numbers[PERIOD];
        srand(count + least);
        for (T& number : numbers) number = T(float(least + rand() % 3));
        CHECK(cudaMallocManaged(&memory, count * sizeof(T)));
        for (long done = 0; done < count; done += PERIOD)
            std::copy_n(numbers, std::min(PERIOD, count - done), memory + done);
        return memory;
    }

    Type type_;
    long each_, results_;
};

// The plainest function of cuBLAS that does it, with alpha 1 and beta 0.
static cublasStatus_t multiply(cublasHandle_t handle, const Shape& s, Operands data) {
    static const cudaDataType factors[] = {CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF,
                                           CUDA_R_8I,  CUDA_C_32F, CUDA_C_64F};
    static const float singles[] = {1, 0, 0, 0};
    static const double doubles[] = {1, 0, 0, 0};
    static const int integers[] = {1, 0, 0};
    auto [turn_a, turn_b] = std::pair(cublasOperation_t(s.turns_a), cublasOperation_t(s.turns_b));
    auto typed = [&](auto gemm, auto gemv, auto* scalars) {
        using T = std::decay_t<decltype(*scalars)>;
        auto [a, b, c] = std::tuple((T*)data.a, (T*)data.b, (T*)data.c);
        if (s.is_gemv)
            return gemv(handle, turn_a, s.lda(), s.turns_a ? s.m : s.k, scalars, a, s.lda(), b, 1, scalars + 1, c, 1);
        return gemm(handle, turn_a, turn_b, s.m, s.n, s.k, scalars, a, s.lda(), b, s.ldb(), scalars + 1, c, s.m);
    };
    if (s.batches == 1 && s.type == F32) return typed(cublasSgemm, cublasSgemv, singles);
    if (s.batches == 1 && s.type == F64) return typed(cublasDgemm, cublasDgemv, doubles);
    if (s.batches == 1 && s.type == C32) return typed(cublasCgemm, cublasCgemv, (const cuComplex*)singles);
    if (s.batches == 1 && s.type == C64) return typed(cublasZgemm, cublasZgemv, (const cuDoubleComplex*)doubles);
    bool is_double = s.type == F64 || s.type == C64;
    auto scalar = [&](int place) {
        return is_double      ? (const void*)&doubles[place]
               : s.type == I8 ? (const void*)&integers[place]
                              : &singles[place];
    };
    auto sum = is_double ? CUBLAS_COMPUTE_64F : s.type == I8 ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F;
    cudaDataType factor = factors[s.type], output = s.type == I8 ? CUDA_R_32I : factor;
    if (s.batches == 1)
        return cublasGemmEx(handle, turn_a, turn_b, s.m, s.n, s.k, scalar(0), data.a, factor, s.lda(), data.b, factor,
                            s.ldb(), scalar(2), data.c, output, s.m, sum, CUBLAS_GEMM_DEFAULT);
    return cublasGemmStridedBatchedEx(handle, turn_a, turn_b, s.m, s.n, s.k, scalar(0), data.a, factor, s.lda(),
                                      s.a_count(), data.b, factor, s.ldb(), s.b_count(), scalar(2), data.c, output, s.m,
                                      s.c_count(), s.batches, sum, CUBLAS_GEMM_DEFAULT);
}

// The mean time of calls in a row, for at least this long.
static double mean_seconds(const Call& call, Clock::duration least) {
    auto start = Clock::now();
    for (long calls = 0;;) {
        for (long more = calls / 4 + 1; more > 0; more--, calls++) call();
        if (auto spent = Clock::now() - start; spent >= least)
            return std::chrono::duration<double>(spent).count() / calls;
    }
}

static void compare(cublasHandle_t handle, const Peer (&peers)[2], const char* family, const Shape& shape) {
    struct Way {
        int side;
        Call call;
        double seconds = INFINITY;
    };
    Matrices own(shape, shape.type);
    std::optional<Matrices> singles;
    if (shape.type >= F16 && shape.type <= I8) singles.emplace(shape, F32);
    Matrices& common = singles ? *singles : own;
    Call ours = [&] {
        EXPECT(multiply(handle, shape, own) == CUBLAS_STATUS_SUCCESS);
        CHECK(cudaStreamSynchronize(0));
    };
    ours();
    std::vector<double> answer = own.samples(shape.type);
    std::vector<Way> ways = {{0, ours}};
    for (int side : {1, 2}) {
        for (Call& call : peers[side - 1].calls(shape, singles ? F32 : shape.type, common)) {
            common.clear();
            call();
            EXPECT(common.samples(shape.type) == answer);
            ways.push_back({side, call});
        }
        if (Call call = singles ? peers[side - 1].calls(shape, shape.type, own)[0] : Call())
            ways.push_back({side, call});
    }

    double best[3] = {INFINITY, INFINITY, INFINITY};
    const bool is_long = shape.operations() > 1e10;
    for (int turn = 0; turn < (is_long ? 2 : 3); turn++) {
        for (Way& way : ways) {
            if (turn > 0 && way.seconds > 2 * best[way.side]) continue;
            // The last side's threads stop spinning, and this one's start.
            std::this_thread::sleep_for(2ms);
            // The last level of cache takes several rounds to settle on a large matrix.
            auto least = shape.is_gemv && shape.a_count() > 1 << 22 ? 12ms : 1ms;
            if (!is_long) mean_seconds(way.call, least);
            way.seconds = std::min(way.seconds, mean_seconds(way.call, least));
            best[way.side] = std::min(best[way.side], way.seconds);
        }
    }
    printf("%s %s %g %g %g %g\n", family, shape.name.c_str(), shape.operations(), best[0], best[1], best[2]);
    fflush(stdout);
}

int main(int count, char** arguments) {
    const Peer peers[] = {Peer(arguments[1]), Peer(arguments[2])};
    const double largest = atof(arguments[3]);
    const std::vector<std::string> filters(arguments + 4, arguments + count);
    cublasHandle_t handle;
    EXPECT(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
    for (const std::string& filter : filters)
        if (auto shape = Shape::named(filter)) compare(handle, peers, "named", *shape);
    for (const char* type : TYPE_NAMES) {
        for (const Family& family : FAMILIES) {
            for (const char* size : family.sizes) {
                Shape shape = *Shape::named(type + std::string(":") + size);
                std::string title = std::string(family.name) + ":" + shape.name;
                auto matches = [&](const std::string& filter) {
                    return !Shape::named(filter) && title.find(filter) != title.npos;
                };
                // The largest complex products would take as long as all else.
                double most = shape.type >= C32 ? std::min(largest, 1e10) : largest;
                if (shape.operations() <= most &&
                    (filters.empty() || std::any_of(filters.begin(), filters.end(), matches)))
                    compare(handle, peers, family.name, shape);
            }
        }
    }
}
