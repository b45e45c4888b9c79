// A library that is built without PTX. opener.c calls its functions.
#include <cuda.h>

#include <vector>

__global__ void nothing() {}

extern "C" int launch(int, int*) {
    for (int round = 0; round < 2; round++) nothing<<<1, 1>>>();
    return cudaGetLastError();
}

// As NVIDIA's libraries do, it tries a private function and an unpacked image, and does without both.
extern "C" int probe(int, int* answer) {
    const unsigned char tools[] = {0x42, 0xd8, 0x5a, 0x81, 0x23, 0xf6, 0xcb, 0x47, 0x82, 0x98, 0xf6, 0xe7, 0x8a, 0x3a, 0xec, 0xdc};
    CUresult (**table)();
    if (cudaFree(nullptr) || cuGetExportTable((const void**)&table, (const CUuuid*)tools)) return 1;
    if (table[1]() != CUDA_ERROR_NOT_SUPPORTED) return 1;

    const unsigned long long* fatbin;
    asm("lea fatbinData(%%rip), %0" : "=r"(fatbin));
    std::vector<char> copy((const char*)fatbin, (const char*)fatbin + 16 + fatbin[1]);
    CUmodule module;
    *answer = cuModuleLoadData(&module, copy.data());
    return 0;
}
