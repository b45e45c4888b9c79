// Reserving addresses and mapping memory into them.
#include "../support/fixtures.h"

using Handle = CUmemGenericAllocationHandle;

const CUmemAllocationProp PLAIN = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, on_device()};
const CUmemAccessDesc READ_WRITE = {on_device(), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

static size_t granule() {
    NEEDS(attribute(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED));
    return GET(size_t, cuMemGetAllocationGranularity(&out, &PLAIN, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
}

static CUdeviceptr reserve(size_t bytes) {
    return GET(CUdeviceptr, cuMemAddressReserve(&out, bytes, 0, 0, 0));
}

static Handle create(size_t bytes, CUmemAllocationProp properties = PLAIN) {
    return GET(Handle, cuMemCreate(&out, bytes, &properties, 0));
}

static CUdeviceptr map(Handle handle, size_t bytes) {
    CUdeviceptr address = reserve(bytes);
    OK(cuMemMap(address, bytes, 0, handle, 0));
    OK(cuMemSetAccess(address, bytes, &READ_WRITE, 1));
    return address;
}

TEST(neighbouring_mappings_act_as_one) {
    size_t size = granule();
    CUdeviceptr start = GET(CUdeviceptr, cuMemAddressReserve(&out, 2 * size, 8 * size, 0, 0));
    EQUAL(start % (8 * size), 0);
    for (CUdeviceptr at : {start, start + size}) {
        Handle handle = create(size);
        OK(cuMemMap(at, size, 0, handle, 0));
        OK(cuMemRelease(handle));
    }
    auto access = [&] { return GET(unsigned long long, cuMemGetAccess(&out, &READ_WRITE.location, start)); };
    EQUAL(access(), CU_MEM_ACCESS_FLAGS_PROT_NONE);
    REFUSED(INVALID_VALUE, cuMemsetD32(start, 0, 1));
    OK(cuMemSetAccess(start, 2 * size, &READ_WRITE, 1));
    EQUAL(access(), CU_MEM_ACCESS_FLAGS_PROT_READWRITE);

    CUdeviceptr seam = start + size;
    OK(cuMemsetD32(seam - 4, 4, 2));
    OK(append(seam, 2));
    EQUAL(download(seam - 4, 2), (Ints{4, 42}));
    EQUAL(GET(size_t, cuPointerGetAttribute(&out, CU_POINTER_ATTRIBUTE_RANGE_SIZE, seam)), 2 * size);
    EQUAL(GET(size_t, cuPointerGetAttribute(&out, CU_POINTER_ATTRIBUTE_MAPPING_SIZE, seam)), size);
    REFUSED(INVALID_VALUE, cuMemFree(start));
    REFUSED(INVALID_VALUE, cuMemAddressFree(start, 2 * size));
    OK(cuMemUnmap(start, 2 * size));
    OK(cuMemAddressFree(start, 2 * size));
}

TEST(memory_is_mapped_twice) {
    size_t size = granule();
    Handle handle = create(size);
    CUdeviceptr first = map(handle, size);
    OK(cuMemsetD32(first, 7, 1));
    OK(cuMemRelease(handle));
    Handle again = GET(Handle, cuMemRetainAllocationHandle(&out, (void*)(first + 100)));
    EQUAL(again, handle);
    EQUAL(number_at(map(again, size)), 7);
    auto properties = GET(CUmemAllocationProp, cuMemGetAllocationPropertiesFromHandle(&out, again));
    CHECK(properties.type == PLAIN.type && properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE);
}

TEST(memory_travels_as_a_file_descriptor) {
    size_t size = granule();
    CUmemAllocationHandleType file = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    NEEDS(attribute(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED));
    Handle handle = create(size, {PLAIN.type, file, on_device()});
    OK(cuMemsetD32(map(handle, size), 9, 1));
    long descriptor = GET(int, cuMemExportToShareableHandle(&out, handle, file, 0));
    Handle imported = GET(Handle, cuMemImportFromShareableHandle(&out, (void*)descriptor, file));
    close(descriptor);
    EQUAL(number_at(map(imported, size)), 9);
    REFUSED(INVALID_VALUE, cuMemExportToShareableHandle(&descriptor, create(size), file, 0));
}

TEST(bad_sizes_and_ranges_are_refused) {
    size_t size = granule();
    CUdeviceptr start = reserve(2 * size), none;
    Handle handle = create(size), other;
    CUmemAllocationProp untyped = {}, elsewhere = {PLAIN.type, {}, on_device(NO_SUCH_DEVICE)};
    REFUSED(INVALID_VALUE, cuMemAddressReserve(&none, 0, 0, 0, 0));
    REFUSED(INVALID_VALUE, cuMemAddressReserve(&none, size + 1, 0, 0, 0));
    REFUSED(INVALID_VALUE, cuMemAddressReserve(&none, size, 3 * size, 0, 0));
    REFUSED(INVALID_VALUE, cuMemAddressReserve(&none, size, 0, 0, 1));
    REFUSED(INVALID_VALUE, cuMemAddressFree(start, size));
    REFUSED(INVALID_VALUE, cuMemCreate(&other, size / 2, &PLAIN, 0));
    REFUSED(INVALID_VALUE, cuMemCreate(&other, size, &PLAIN, 1));
    REFUSED(INVALID_VALUE, cuMemCreate(&other, size, &untyped, 0));
    REFUSED(INVALID_DEVICE, cuMemCreate(&other, size, &elsewhere, 0));
    REFUSED(OUT_OF_MEMORY, cuMemCreate(&other, size_t(1) << 42, &PLAIN, 0));
    REFUSED(INVALID_VALUE, cuMemMap(start + 4096, size, 0, handle, 0));
    REFUSED(NOT_SUPPORTED, cuMemMap(start, 2 * size, 0, handle, 0));
    REFUSED(NOT_SUPPORTED, cuMemMap(start, size, size, create(2 * size), 0));
    REFUSED(INVALID_VALUE, cuMemMap(allocate(size), size, 0, handle, 0));
    REFUSED(INVALID_VALUE, cuMemSetAccess(start, size, &READ_WRITE, 1));
    REFUSED(INVALID_VALUE, cuMemRetainAllocationHandle(&other, (void*)start));
    OK(cuMemMap(start, size, 0, handle, 0));
    REFUSED(INVALID_VALUE, cuMemMap(start, size, 0, handle, 0));
    REFUSED(INVALID_VALUE, cuMemUnmap(start, size / 2));
}

TEST(unmapping_does_not_wait) {
    size_t size = granule();
    Handle handle = create(size);
    CUdeviceptr address = map(handle, size), kept = map(handle, size);
    OK(cuMemsetD32(address, 7, 1));
    warm_up();
    int* seen = allocate_pinned(1);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    Gate gate(stream);
    // NVIDIA's driver makes no promise to work that still uses the addresses.
    OK(cuMemcpyDtoHAsync(seen, is_anywarp() ? address : kept, 4, stream));
    OK(cuMemUnmap(address, size));
    OK(cuMemRelease(handle));
    OK(cuMemAddressFree(address, size));
    gate.open();
    OK(cuStreamSynchronize(stream));
    EQUAL(*seen, 7);
}
