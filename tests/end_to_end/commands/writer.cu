// Usage: writer PLACE. Writes a value to that kind of memory, and a slightly different one on each
// second run in the same folder.
#include <cuda.h>
#include <unistd.h>

#include <cstdio>
#include <string>

__device__ uchar4 variable;
__managed__ uchar4 managed_variable;

// Read as floats, the two pixels differ by three parts in a million.
__device__ uchar4 pixel(bool is_second) { return make_uchar4(is_second ? 60 : 10, 100, 100, 100); }

__global__ void paint(uchar4* to, bool is_second) { *to = pixel(is_second); }
__global__ void paint_variable(bool is_second) { variable = pixel(is_second); }
__global__ void paint_managed_variable(bool is_second) { managed_variable = pixel(is_second); }
__global__ void paint_surface(cudaSurfaceObject_t to, bool is_second) { surf2Dwrite(pixel(is_second), to, 4, 1); }
__global__ void paint_heap(bool is_second) { *(volatile char*)malloc(1) = pixel(is_second).x; }
__global__ void paint_beside_floats(float* floats, uchar4* to, bool is_second) {
    *floats = 1 + 1e-6f * is_second;
    if (to) *to = pixel(is_second);
}
__global__ void copy(uint4* to, const uint4* from) { *to = *from; }

void* mapped() {
    CUmemAllocationProp kind = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle pages;
    CUdeviceptr address;
    size_t bytes;
    cuMemGetAllocationGranularity(&bytes, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    cuMemAddressReserve(&address, bytes, 0, 0, 0);
    cuMemCreate(&pages, bytes, &kind, 0);
    cuMemMap(address, bytes, 0, pages, 0);
    cuMemSetAccess(address, bytes, &access, 1);
    return (void*)address;
}

cudaSurfaceObject_t surface() {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<uchar4>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaMallocArray(&resource.res.array.array, &format, 2, 2, cudaArraySurfaceLoadStore);
    cudaSurfaceObject_t made;
    cudaCreateSurfaceObject(&made, &resource);
    return made;
}

int main(int, char** argv) {
    std::string place = argv[1];
    bool is_second = rmdir("first") == 0 || system("mkdir first");
    alignas(4096) static uchar4 own[1024];
    uchar4 *floats, *to = nullptr;

    // Nothing of these may be looked at later.
    cudaMallocHost(&to, 1 << 22), cudaFreeHost(to), cudaMallocHost(&to, 1 << 22), surface(), cudaDeviceReset();
    cudaMalloc(&floats, 16), to = nullptr;

    if (place == "device" || place == "beside-floats") cudaMalloc(&to, 4);
    if (place == "managed") cudaMallocManaged(&to, 4);
    if (place == "pool") cudaMallocAsync(&to, 4, 0);
    if (place == "pinned") cudaMallocHost(&to, 4);
    if (place == "registered") cudaHostRegister(to = own, sizeof own, 0);
    if (place == "mapped") to = (uchar4*)mapped();
    if (place == "pageable") to = own;

    if (place == "floats" || place == "beside-floats") {
        paint_beside_floats<<<1, 1>>>((float*)floats, to, is_second);
        cudaMalloc(&to, 16);
        copy<<<1, 1>>>((uint4*)to, (uint4*)floats);
    } else if (place == "graph") {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
        cudaMallocAsync(&to, 4, cudaStreamPerThread);
        paint<<<1, 1, 0, cudaStreamPerThread>>>(to, is_second);
        cudaFreeAsync(to, cudaStreamPerThread);
        cudaStreamEndCapture(cudaStreamPerThread, &graph);
        cudaGraphInstantiate(&executable, graph);
        cudaGraphLaunch(executable, 0);
    } else if (to || place == "null") {
        paint<<<1, 1>>>(to, is_second);
    }
    if (place == "variable") paint_variable<<<1, 1>>>(is_second);
    if (place == "managed-variable") paint_managed_variable<<<1, 1>>>(is_second);
    if (place == "array") paint_surface<<<1, 1>>>(surface(), is_second);
    if (place == "heap") paint_heap<<<1, 1>>>(is_second);
    cudaMemset(floats, 0, 16), cudaDeviceSynchronize();
}
