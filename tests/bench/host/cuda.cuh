// The benchmarks' interface, on CUDA.
#pragma once

#include "bench.cuh"

struct Cuda : Api {
    void* allocate(size_t bytes) override {
        void* memory;
        CHECK(cudaMalloc(&memory, bytes));
        return memory;
    }
    void write(void* memory, const void* from, size_t bytes) override {
        CHECK(cudaMemcpy(memory, from, bytes, cudaMemcpyHostToDevice));
    }
    void read(void* memory, void* to, size_t bytes) override {
        CHECK(cudaMemcpy(to, memory, bytes, cudaMemcpyDeviceToHost));
    }
    void clear(void* memory, size_t bytes) override { CHECK(cudaMemsetAsync(memory, 0, bytes)); }
    void launch(const void* kernel, const char*, dim3 grid, dim3 block,
                std::initializer_list<Argument> arguments) override {
        void *values[16], **next = values;
        for (Argument argument : arguments) *next++ = const_cast<void*>(argument.value);
        CHECK(cudaLaunchKernel(kernel, grid, block, values, 0, nullptr));
    }
    void finish() override { CHECK(cudaDeviceSynchronize()); }
};
