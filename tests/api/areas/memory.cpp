// Device, pinned and registered memory, and what is known about an address.
#include "../support/fixtures.h"

#define ASK(Type, what, address) \
    GET(Type, cuPointerGetAttribute(&out, CU_POINTER_ATTRIBUTE_##what, (CUdeviceptr)(address)))

static int* new_page() { return (int*)memset(aligned_alloc(4096, 4096), 0, 4096); }

TEST(allocations_are_aligned_and_counted) {
    size_t total, before = GET(size_t, cuMemGetInfo(&out, &total));
    EQUAL(total, GET(size_t, cuDeviceTotalMem(&out, 0)));
    CUdeviceptr small = allocate(1), large = allocate(64 * MEBIBYTE);
    CHECK(small % 256 == 0 && large % 256 == 0 && before <= total);

    CUdeviceptr base;
    size_t bytes;
    OK(cuMemGetAddressRange(&base, &bytes, large + 1000));
    CHECK(base == large && bytes == 64 * MEBIBYTE);
    OK(cuMemFree(large));
    REFUSED(NOT_FOUND, cuMemGetAddressRange(&base, &bytes, large));
    OK(cuMemFree(0));
}

TEST(large_allocations_start_at_pages) {
    for (size_t bytes : {MEBIBYTE + 1, size_t(2400256), 3 * MEBIBYTE - 4}) {
        EQUAL(allocate(bytes) % 4096, 0);
        EQUAL(GET(CUdeviceptr, cuMemAllocManaged(&out, bytes, CU_MEM_ATTACH_GLOBAL)) % 4096, 0);
        EQUAL((size_t)allocate_pinned<char>(bytes) % 4096, 0);
    }
}

static size_t own_dirty_bytes() {
    return strtoul(strstr(contents("/proc/self/smaps_rollup").data(), "Private_Dirty:") + 14, nullptr, 10) << 10;
}

TEST(a_forked_child_comes_to_own_no_device_memory) {
    std::vector<CUdeviceptr> pieces;
    for (int i = 0; i < 48; i++) pieces.push_back(allocate(MEBIBYTE));
    CUdeviceptr large = allocate(48 * MEBIBYTE);
    char* pinned = allocate_pinned<char>(48 * MEBIBYTE);
    auto fill = [&](int value) {
        memset(pinned, value, 48 * MEBIBYTE);
        for (CUdeviceptr piece : pieces) OK(cuMemsetD8(piece, value, MEBIBYTE));
        OK(cuMemsetD8(large, value, 48 * MEBIBYTE));
        OK(cuCtxSynchronize());
    };
    fill(1);
    int filled[2], status;
    CHECK(pipe(filled) == 0);
    pid_t child = fork();
    if (child == 0) _exit(read(filled[0], &status, 1) != 1 || own_dirty_bytes() > 24 * MEBIBYTE || *pinned != 2);
    fill(2);
    CHECK(write(filled[1], "", 1) == 1 && waitpid(child, &status, 0) == child);
    EQUAL(status, 0);
}

TEST(bad_allocations_and_frees_are_refused) {
    CUdeviceptr memory = allocate(1024), none;
    int on_stack;
    REFUSED(INVALID_VALUE, cuMemAlloc(&none, 0));
    REFUSED(INVALID_VALUE, cuMemAlloc(nullptr, 4));
    REFUSED(OUT_OF_MEMORY, cuMemAlloc(&none, size_t(1) << 46));
    REFUSED(OUT_OF_MEMORY, cuMemAlloc(&none, SIZE_MAX));
    REFUSED(INVALID_VALUE, cuMemFree(memory + 512));
    REFUSED(INVALID_VALUE, cuMemFree((CUdeviceptr)&on_stack));
    REFUSED(INVALID_VALUE, cuMemFree((CUdeviceptr)allocate_pinned(1)));
    REFUSED(INVALID_VALUE, cuMemFreeHost((void*)memory));
    OK(cuMemFree(memory));
    REFUSED(INVALID_VALUE, cuMemFree(memory));
}

TEST(rows_are_padded) {
    size_t pitch, bytes;
    CUdeviceptr memory = GET(CUdeviceptr, cuMemAllocPitch(&out, &pitch, 600, 3, 4));
    EQUAL(pitch, 1024);
    OK(cuMemGetAddressRange(nullptr, &bytes, memory));
    EQUAL(bytes, 3072);
    REFUSED(INVALID_VALUE, cuMemAllocPitch(&memory, &pitch, 600, 3, 3));
    REFUSED(INVALID_VALUE, cuMemAllocPitch(&memory, &pitch, 0, 3, 4));
    REFUSED(INVALID_VALUE, cuMemAllocPitch(&memory, nullptr, 600, 3, 4));
}

TEST(kernels_reach_pinned_memory) {
    int* number = (int*)GET(void*, cuMemAllocHost(&out, 64));
    number[1] = 4;
    CUdeviceptr mapped = GET(CUdeviceptr, cuMemHostGetDevicePointer(&out, number + 1, 0));
    EQUAL(mapped, (CUdeviceptr)(number + 1));
    OK(append(mapped, 2));
    OK(cuCtxSynchronize());
    EQUAL(number[1], 42);
    EQUAL(GET(unsigned, cuMemHostGetFlags(&out, number)), CU_MEMHOSTALLOC_DEVICEMAP);
    void* portable = GET(void*, cuMemHostAlloc(&out, 4, CU_MEMHOSTALLOC_PORTABLE));
    EQUAL(GET(unsigned, cuMemHostGetFlags(&out, portable)), CU_MEMHOSTALLOC_DEVICEMAP);
    CHECK(GET(void*, cuMemHostAlloc(&out, 0, 0)) == nullptr);

    unsigned flags;
    REFUSED(INVALID_VALUE, cuMemHostAlloc(&portable, 4, BAD_FLAGS));
    REFUSED(INVALID_VALUE, cuMemHostGetDevicePointer(&mapped, number, 1));
    REFUSED(INVALID_VALUE, cuMemHostGetDevicePointer(&mapped, &flags, 0));
    REFUSED(INVALID_VALUE, cuMemHostGetFlags(&flags, &flags));
    REFUSED(INVALID_VALUE, cuMemFreeHost(number + 1));
    REFUSED(INVALID_VALUE, cuMemFreeHost(&flags));
    OK(cuMemFreeHost(number));
    REFUSED(INVALID_VALUE, cuMemFreeHost(number));
    OK(cuMemFreeHost(nullptr));
}

TEST(a_range_is_registered_once) {
    int* page = new_page();
    OK(cuMemHostRegister(page, 4096, 0));
    EQUAL(ASK(unsigned, MEMORY_TYPE, page + 5), CU_MEMORYTYPE_HOST);
    OK(cuMemcpyDtoHAsync(page, new_number(8), sizeof(int), nullptr));
    OK(cuCtxSynchronize());
    EQUAL(*page, 8);

    REFUSED(HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister(page, 4096, 0));
    REFUSED(HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister(page + 16, 64, 0));
    REFUSED(INVALID_VALUE, cuMemHostRegister(allocate_pinned(1024), 4096, 0));
    REFUSED(INVALID_VALUE, cuMemHostRegister((void*)allocate(4096), 4096, 0));
    REFUSED(INVALID_VALUE, cuMemHostRegister(new_page(), 0, 0));
    REFUSED(INVALID_VALUE, cuMemHostRegister(new_page(), 4096, BAD_FLAGS));
    REFUSED(INVALID_VALUE, cuMemHostRegister(nullptr, 4096, 0));
    REFUSED(INVALID_VALUE, cuMemHostUnregister(page + 1));
    REFUSED(INVALID_VALUE, cuMemHostUnregister(allocate_pinned(1)));
    REFUSED(INVALID_VALUE, cuMemFreeHost(page));
    OK(cuMemHostUnregister(page));
    REFUSED(HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister(page));
}

TEST(kernels_reach_registered_memory) {
    NEEDS(attribute(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM));
    int* page = new_page();
    OK(cuMemHostRegister(page, 4096, CU_MEMHOSTREGISTER_DEVICEMAP));
    OK(append(GET(CUdeviceptr, cuMemHostGetDevicePointer(&out, page + 3, 0)), 6));
    OK(cuCtxSynchronize());
    EQUAL(page[3], 6);
}

TEST(device_memory_describes_itself) {
    CUdeviceptr memory = allocate(1000), inside = memory + 10;
    CHECK(ASK(CUcontext, CONTEXT, inside) == current_context());
    EQUAL(ASK(unsigned, MEMORY_TYPE, inside), CU_MEMORYTYPE_DEVICE);
    EQUAL(ASK(CUdeviceptr, DEVICE_POINTER, inside), inside);
    EQUAL(ASK(int, DEVICE_ORDINAL, inside), 0);
    EQUAL(ASK(unsigned, IS_MANAGED, inside), 0);
    unsigned mapped = -1;
    OK(cuPointerGetAttribute(&mapped, CU_POINTER_ATTRIBUTE_MAPPED, inside));
    EQUAL(mapped, 1);
    EQUAL(ASK(CUdeviceptr, RANGE_START_ADDR, inside), memory);
    EQUAL(ASK(size_t, RANGE_SIZE, inside), 1000);
    EQUAL(ASK(unsigned, ACCESS_FLAGS, inside), CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
    CHECK(ASK(CUmemoryPool, MEMPOOL_HANDLE, inside) == nullptr);
    CHECK(ASK(unsigned long long, BUFFER_ID, inside) != ASK(unsigned long long, BUFFER_ID, allocate(4)));

    unsigned on = 1;
    EQUAL(ASK(unsigned, SYNC_MEMOPS, memory), 0);
    OK(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory));
    EQUAL(ASK(unsigned, SYNC_MEMOPS, memory), 1);

    void* value;
    REFUSED(INVALID_VALUE, cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_HOST_POINTER, memory));
    REFUSED(INVALID_VALUE, cuPointerGetAttribute(&value, CUpointer_attribute(99), memory));
    REFUSED(INVALID_VALUE, cuPointerGetAttribute(nullptr, CU_POINTER_ATTRIBUTE_CONTEXT, memory));
    REFUSED(INVALID_VALUE, cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_CONTEXT, (CUdeviceptr)&on));
    REFUSED(INVALID_VALUE, cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_IS_MANAGED, memory));
    REFUSED(INVALID_VALUE, cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (CUdeviceptr)&on));
}

struct Description {
    unsigned type = 9, is_managed = 9;
    int ordinal = 9;
    CUdeviceptr device = 9, host = 9;
};

// Asks as `cudaPointerGetAttributes` does.
static Description describe(CUdeviceptr address) {
    Description it;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                   CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void* answers[] = {&it.type, &it.is_managed, &it.ordinal, &it.device, &it.host};
    OK(cuPointerGetAttributes(5, asked, answers, address));
    return it;
}

TEST(any_address_can_be_described) {
    CUdeviceptr pinned = (CUdeviceptr)allocate_pinned(1), ordinary = (CUdeviceptr)new_page();
    CUdeviceptr managed = GET(CUdeviceptr, cuMemAllocManaged(&out, 4, CU_MEM_ATTACH_GLOBAL));
    EQUAL(describe(allocate(4)).host, 0);
    Description it = describe(pinned);
    CHECK(it.type == CU_MEMORYTYPE_HOST && it.device == pinned && it.host == pinned);
    it = describe(managed);
    CHECK(it.type == CU_MEMORYTYPE_DEVICE && it.is_managed == 1 && it.host == managed);
    it = describe(ordinary);
    EQUAL(it.type, 0);
    EQUAL(it.is_managed, 0);
    EQUAL(it.ordinal, CU_DEVICE_INVALID);
    EQUAL(it.device, 0);
    EQUAL(it.host, ordinary);
}
