// Scratch memory that is indexed by %smid and %warpid has no more users at once than the occupancy
// calls say.
#include "check.cuh"

#define READ(name) \
    ([] { unsigned value; asm volatile("mov.u32 %0, %%" name ";" : "=r"(value)); return value; }())

// The counters are the blocks on each multiprocessor, and then the warps in each slot.
__global__ void occupy(int* users, int multiprocessors, int slots, int resident, int* failures) {
    unsigned multiprocessor = READ("smid"), slot = READ("warpid");
    if (multiprocessor >= READ("nsmid") || READ("nsmid") > multiprocessors || slot >= READ("nwarpid") ||
        READ("nwarpid") > slots) {
        atomicAdd(failures, 1);
        return;
    }
    int *blocks = users + multiprocessor, *warps = users + multiprocessors + multiprocessor * slots + slot;
    if (threadIdx.x == 0 && atomicAdd(blocks, 1) >= resident) atomicAdd(failures + 1, 1);
    if (threadIdx.x % 32 == 0 && atomicAdd(warps, 1)) atomicAdd(failures + 2, 1);
    __syncthreads();
    for (long long start = clock64(); clock64() - start < 100'000;) {}
    if (threadIdx.x == 0) atomicSub(blocks, 1);
    if (threadIdx.x % 32 == 0) atomicSub(warps, 1);
    // A warp that exited early would make room for another block.
    __threadfence();
    __syncthreads();
}

int main() {
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    int multiprocessors = device.multiProcessorCount, slots = device.maxThreadsPerMultiProcessor / 32;
    int most = device.sharedMemPerBlockOptin, resident;
    CHECK(cudaFuncSetAttribute(occupy, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
    for (int shared : {most, most / 3, 0}) {
        CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, occupy, 96, shared));
        Buffer<int> users(multiprocessors * (1 + slots)), failures(3);
        occupy<<<3 * multiprocessors * resident, 96, shared>>>(users, multiprocessors, slots, resident, failures);
        EXPECT_EQUAL(failures.read(), std::vector<int>(3));
    }
}
