// Options that nvcc leaves in the fatbin for the driver's compiler hold, and survive a patch.
// nvcc: -maxrregcount=32 -Xptxas --fmad=false
#include "check.cuh"

__global__ void multiply_add(float* values) {
    asm("mul.f32 %0, %1, %1; add.f32 %0, %0, %2;" : "=&f"(values[0]) : "f"(values[0]), "f"(values[1]));
}

// With no limit this takes over 64 registers, and a block of 1024 threads cannot start.
__global__ void many_registers(volatile float* values) {
    float own[100];
#pragma unroll
    for (int i = 0; i < 100; i++) own[i] = values[i];
#pragma unroll
    for (int i = 0; i < 100; i++) values[100 + i] = own[99 - i];
}

int main() {
    // The square's last bit is lost unless the two are fused.
    Buffer<float> terms(std::vector<float>{1 + 0x1p-12f, -1 - 0x1p-11f});
    multiply_add<<<1, 1>>>(terms);
    EXPECT(terms.read()[0] == 0);

    Buffer<float> values(std::vector<float>(200, 1));
    many_registers<<<1, 1024>>>(values);
    EXPECT(values.read()[199] == 1);
}
