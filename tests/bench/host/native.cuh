// What the benchmarks in `native/` are written against. Each times CUDA kernels beside twins that
// are vectorised by hand, on the same memory and the same number of threads.
#pragma once

#include <immintrin.h>
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <string>

#include "../../programs/check.cuh"

// Memory that both sides use.
template <class T>
class Shared {
  public:
    explicit Shared(size_t count) : Shared(std::vector<T>(count)) {}
    explicit Shared(const std::vector<T>& values) : count_(values.size()) {
        CHECK(cudaMallocManaged(&data_, count_ * sizeof(T)));
        std::copy(values.begin(), values.end(), data_);
    }
    Shared(const Shared&) = delete;
    ~Shared() { CHECK(cudaFree(data_)); }

    T* data() const { return data_; }
    operator T*() const { return data_; }

    // Gives the contents, and leaves zeros.
    template <class As = T>
    std::vector<As> take() {
        std::vector<As> values(data_, data_ + count_);
        std::fill_n(data_, count_, T());
        return values;
    }

  private:
    T* data_;
    size_t count_;
};

// Calls `work(begin, end)` for an equal share of `count` on each of anywarp's number of threads.
template <class Work>
void on_cores(long count, Work work) {
    static const char* setting = getenv("ANYWARP_THREADS");
    static const int threads = setting && *setting ? atoi(setting) : omp_get_num_procs();
#pragma omp parallel for num_threads(threads)
    for (int share = 0; share < threads; share++) work(count * share / threads, count * (share + 1) / threads);
}

template <class Run>
double fastest_seconds(Run run) {
    const double budget = 0.05;
    double fastest = INFINITY, spent = 0;
    for (int runs = 0; runs < 3 || spent < budget; runs++) {
        auto start = std::chrono::steady_clock::now();
        run();
        double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        fastest = std::min(fastest, seconds);
        spent += seconds;
    }
    return fastest;
}

// The sides take three turns. Prints the name and each side's fastest time, in seconds.
template <class Launch, class Twin>
void compare(const std::string& name, Launch launch, Twin twin) {
    auto ours = [&] {
        launch();
        CHECK(cudaGetLastError());
        CHECK(cudaDeviceSynchronize());
    };
    double times[2] = {INFINITY, INFINITY};
    for (int turn = 0; turn < 3; turn++) {
        // Otherwise the twin's threads would spin through our turn.
        omp_pause_resource_all(omp_pause_soft);
        times[0] = std::min(times[0], fastest_seconds(ours));
        times[1] = std::min(times[1], fastest_seconds(twin));
    }
    printf("%s %g %g\n", name.c_str(), times[0], times[1]);
}

// The same, where both sides write `out`, and must agree on it.
template <class T, class Launch, class Twin>
void compare(const std::string& name, Shared<T>& out, double tolerance, Launch launch, Twin twin) {
    launch();
    CHECK(cudaDeviceSynchronize());
    auto ours = out.template take<float>();
    twin();
    EXPECT_CLOSE(ours, out.template take<float>(), tolerance);
    compare(name, launch, twin);
}
