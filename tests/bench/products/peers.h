// OpenBLAS and MKL. Their names are the same, so each is opened on its own.
#pragma once

#include <dlfcn.h>

#include <complex>
#include <cstdlib>
#include <functional>

#include "shapes.h"

struct Operands {
    void *a, *b, *c;
};

// Empty where a library has no such routine.
using Call = std::function<void()>;

class Peer {
  public:
    explicit Peer(const char* path) : library_(dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND)) {
        if (!library_) fprintf(stderr, "%s\n", dlerror()), exit(1);
    }

    // Its ways to do the product in this type. A batch is also done by a loop.
    std::vector<Call> calls(const Shape& shape, Type type, Operands data) const {
        static const std::complex<float> c32[] = {1, 0};
        static const std::complex<double> c64[] = {1, 0};
        switch (type) {
            case F32: return blas<float>("s", shape, data, 1.0f, 0.0f);
            case F64: return blas<double>("d", shape, data, 1.0, 0.0);
            case C32: return blas<std::complex<float>>("c", shape, data, c32, c32 + 1);
            case C64: return blas<std::complex<double>>("z", shape, data, c64, c64 + 1);
            case F16: return {gemm<short, float>("cblas_gemm_f16f16f32", shape, data, 1.0f, 0.0f)};
            case BF16: return {gemm<short, float>("cblas_gemm_bf16bf16f32", shape, data, 1.0f, 0.0f)};
            case I8: return {bytes(shape, data)};
        }
        return {};
    }

  private:
    static constexpr int COLUMN_MAJOR = 102, PLAIN = 111, FIXED_OFFSET = 173;

    // Looks the routine up now, and gives a function that calls it with the types of its arguments.
    auto routine(const std::string& name) const {
        void* address = dlsym(library_, name.c_str());
        auto call = [=](auto... arguments) {
            reinterpret_cast<void (*)(int, decltype(arguments)...)>(address)(COLUMN_MAJOR, arguments...);
        };
        return address ? std::optional(call) : std::nullopt;
    }

    template <class Factor, class Sum, class Each>
    static Call looped(const Shape& s, Operands data, Each each) {
        return [=] {
            for (long batch = 0; batch < s.batches; batch++)
                each((Factor*)data.a + batch * s.a_count(), (Factor*)data.b + batch * s.b_count(),
                     (Sum*)data.c + batch * s.c_count());
        };
    }

    template <class Factor, class Sum, class Scalar>
    Call gemm(const std::string& name, const Shape& s, Operands data, Scalar one, Scalar zero) const {
        auto call = routine(name);
        if (!call) return {};
        return looped<Factor, Sum>(s, data, [=](Factor* a, Factor* b, Sum* c) {
            (*call)(PLAIN + s.turns_a, PLAIN + s.turns_b, s.m, s.n, s.k, one, a, s.lda(), b, s.ldb(), zero, c, s.m);
        });
    }

    Call bytes(const Shape& s, Operands data) const {
        static const int offset = 0;
        auto call = routine("cblas_gemm_s8u8s32");
        if (!call) return {};
        return looped<char, int>(s, data, [=](char* a, char* b, int* c) {
            (*call)(PLAIN + s.turns_a, PLAIN + s.turns_b, FIXED_OFFSET, s.m, s.n, s.k, 1.0f, a, s.lda(), 0, b, s.ldb(),
                    0, 0.0f, c, s.m, &offset);
        });
    }

    template <class T, class Scalar>
    std::vector<Call> blas(const std::string& letter, const Shape& s, Operands data, Scalar one, Scalar zero) const {
        std::vector<Call> calls;
        if (!s.is_gemv) calls.push_back(gemm<T, T>("cblas_" + letter + "gemm", s, data, one, zero));
        if (auto call = routine("cblas_" + letter + "gemv"); s.n == 1)
            calls.push_back(looped<T, T>(s, data, [=](T* a, T* x, T* y) {
                (*call)(PLAIN + s.turns_a, s.lda(), s.turns_a ? s.m : s.k, one, a, s.lda(), x, 1, zero, y, 1);
            }));
        // OpenBLAS 0.3.34 refuses these arguments, and its `gemm_batch` crashes on small matrices.
        if (auto call = routine("cblas_" + letter + "gemm_batch_strided"); s.batches > 1 && routine("MKL_Get_Version"))
            calls.push_back([=] {
                (*call)(PLAIN + s.turns_a, PLAIN + s.turns_b, s.m, s.n, s.k, one, data.a, s.lda(), int(s.a_count()),
                        data.b, s.ldb(), int(s.b_count()), zero, data.c, s.m, int(s.c_count()), s.batches);
            });
        return calls;
    }

    void* library_;
};
