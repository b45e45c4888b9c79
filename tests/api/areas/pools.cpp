// Allocation in stream order, and its pools.
#include "../support/fixtures.h"

#define ASK(what, pool) GET(cuuint64_t, cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_##what, &out))

static CUmemPoolProps properties(CUmemLocation location = on_device()) {
    return {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, location};
}

static CUmemoryPool new_pool(CUmemPoolProps wanted = properties()) {
    return GET(CUmemoryPool, cuMemPoolCreate(&out, &wanted));
}

static CUdeviceptr take(CUmemoryPool pool, size_t bytes, CUstream stream = nullptr) {
    return GET(CUdeviceptr, cuMemAllocFromPoolAsync(&out, bytes, pool, stream));
}

static CUmemoryPool pool_of(CUdeviceptr memory) {
    return GET(CUmemoryPool, cuPointerGetAttribute(&out, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, memory));
}

TEST(memory_lasts_until_its_free_is_reached) {
    CUstream stream = new_stream(), other = new_stream();
    CUdeviceptr result = new_number();
    CUdeviceptr number = GET(CUdeviceptr, cuMemAllocAsync(&out, 4, stream));
    Gate gate(stream);
    OK(cuMemsetD32Async(number, 4, 1, stream));
    OK(append(number, 2, stream));
    OK(cuMemcpyDtoDAsync(result, number, 4, stream));
    OK(cuMemFreeAsync(number, stream));
    CHECK(GET(CUdeviceptr, cuMemAllocAsync(&out, 4, other)) != number);
    EQUAL(GET(CUdeviceptr, cuMemAllocAsync(&out, 4, stream)), number);
    gate.open();
    EQUAL(number_at(result), 42);
}

TEST(either_kind_of_free_takes_either_kind_of_memory) {
    CUdeviceptr pooled = GET(CUdeviceptr, cuMemAllocAsync(&out, 1024, nullptr)), none;
    REFUSED(INVALID_VALUE, cuMemFreeAsync(pooled + 512, nullptr));
    OK(cuMemFree(pooled));
    REFUSED(INVALID_VALUE, cuMemFreeAsync(pooled, nullptr));
    OK(cuMemFreeAsync(allocate(4), nullptr));
    OK(cuMemFreeAsync(0, nullptr));
    EQUAL(GET(CUdeviceptr, cuMemAllocAsync(&out, 0, nullptr)), 0);
    REFUSED(OUT_OF_MEMORY, cuMemAllocAsync(&none, size_t(1) << 46, nullptr));
    REFUSED(INVALID_VALUE, cuMemFreeAsync((CUdeviceptr)&none, nullptr));
}

TEST(a_pool_keeps_up_to_its_threshold) {
    CUmemoryPool pool = new_pool();
    cuuint64_t everything = UINT64_MAX, zero = 0;
    EQUAL(ASK(RELEASE_THRESHOLD, pool), 0);
    CUdeviceptr memory = take(pool, MEBIBYTE);
    EQUAL(ASK(USED_MEM_CURRENT, pool), MEBIBYTE);
    OK(cuMemFreeAsync(memory, nullptr));
    OK(cuStreamSynchronize(nullptr));
    EQUAL(ASK(RESERVED_MEM_CURRENT, pool), 0);
    EQUAL(ASK(USED_MEM_HIGH, pool), MEBIBYTE);
    OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &zero));
    EQUAL(ASK(USED_MEM_HIGH, pool), 0);

    OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &everything));
    OK(cuMemFreeAsync(take(pool, MEBIBYTE), nullptr));
    OK(cuStreamSynchronize(nullptr));
    CHECK(ASK(RESERVED_MEM_CURRENT, pool) >= MEBIBYTE);
    OK(cuMemPoolTrimTo(pool, 0));
    EQUAL(ASK(RESERVED_MEM_CURRENT, pool), 0);
    EQUAL(ASK(REUSE_ALLOW_OPPORTUNISTIC, pool), 1);

    REFUSED(INVALID_VALUE, cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &everything));
    REFUSED(INVALID_VALUE, cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &zero));
    REFUSED(INVALID_VALUE, cuMemPoolGetAttribute(pool, CUmemPool_attribute(99), &zero));
}

TEST(a_device_allocates_from_its_current_pool) {
    CUmemoryPool usual = GET(CUmemoryPool, cuDeviceGetDefaultMemPool(&out, 0)), own = new_pool();
    CUmemLocation device = on_device();
    CUmemAllocationType pinned = CU_MEM_ALLOCATION_TYPE_PINNED;
    CHECK(GET(CUmemoryPool, cuMemGetDefaultMemPool(&out, &device, pinned)) == usual);
    OK(cuDeviceSetMemPool(0, own));
    CHECK(GET(CUmemoryPool, cuMemGetMemPool(&out, &device, pinned)) == own);
    CUdeviceptr number = GET(CUdeviceptr, cuMemAllocAsync(&out, 4, nullptr));
    CHECK(pool_of(number) == own);
    OK(cuMemSetMemPool(&device, pinned, usual));
    CHECK(GET(CUmemoryPool, cuDeviceGetMemPool(&out, 0)) == usual);

    OK(cuDeviceSetMemPool(0, own));
    OK(cuMemPoolDestroy(own));
    CHECK(GET(CUmemoryPool, cuDeviceGetMemPool(&out, 0)) == usual);
    OK(cuMemsetD32(number, 5, 1));
    EQUAL(number_at(number), 5);
    OK(cuMemFreeAsync(number, nullptr));
    REFUSED(INVALID_VALUE, cuMemPoolDestroy(usual));
    REFUSED(INVALID_VALUE, cuDeviceSetMemPool(NO_SUCH_DEVICE, usual));
}

TEST(a_pool_of_host_memory_is_opened_to_a_device) {
    CUmemoryPool pool = new_pool(properties(on_host()));
    CUmemAccessDesc grant = {on_device(), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    auto access = [&] { return GET(CUmemAccess_flags, cuMemPoolGetAccess(&out, pool, &grant.location)); };
    EQUAL(access(), CU_MEM_ACCESS_FLAGS_PROT_NONE);
    OK(cuMemPoolSetAccess(pool, &grant, 1));
    EQUAL(access(), CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    CUdeviceptr number = take(pool, 4);
    OK(cuMemsetD32Async(number, 4, 1, nullptr));
    OK(append(number, 2));
    OK(cuStreamSynchronize(nullptr));
    EQUAL(*(int*)number, 42);
}

TEST(bad_pools_are_refused) {
    CUmemoryPool pool;
    CUmemPoolProps untyped = {}, elsewhere = properties(on_device(NO_SUCH_DEVICE)), small = properties();
    untyped.location = on_device();
    REFUSED(INVALID_VALUE, cuMemPoolCreate(&pool, &untyped));
    REFUSED(INVALID_VALUE, cuMemPoolCreate(&pool, &elsewhere));

    small.maxSize = 64 * MEBIBYTE;
    pool = new_pool(small);
    CUdeviceptr memory;
    REFUSED(OUT_OF_MEMORY, cuMemAllocFromPoolAsync(&memory, 256 * MEBIBYTE, pool, nullptr));
    CUmemAccessDesc locked_out = {on_device(), CU_MEM_ACCESS_FLAGS_PROT_NONE};
    REFUSED(INVALID_DEVICE, cuMemPoolSetAccess(pool, &locked_out, 1));
}

static void set(CUmemoryPool pool, CUmemPool_attribute which, cuuint64_t value) {
    OK(cuMemPoolSetAttribute(pool, which, &value));
}

static CUmemoryPool pool_of_at_most(size_t bytes) {
    CUmemPoolProps wanted = properties();
    wanted.maxSize = bytes;
    return new_pool(wanted);
}

// Writes both ends of allocations and reads them back, in stream order. It compares when it goes.
struct Witness {
    int* words = allocate_pinned(1000);
    Ints wanted;

    void fill(CUdeviceptr memory, size_t bytes, CUstream stream, int value) {
        OK(cuMemsetD32Async(memory, value, 1, stream));
        OK(cuMemsetD32Async(memory + bytes - 4, value, 1, stream));
    }

    void check(CUdeviceptr memory, size_t bytes, CUstream stream, int value) {
        for (CUdeviceptr word : {memory, memory + bytes - 4}) {
            OK(cuMemcpyDtoHAsync(words + wanted.size(), word, 4, stream));
            wanted.push_back(value);
        }
    }

    void use_and_free(CUdeviceptr memory, size_t bytes, CUstream stream) {
        int value = wanted.size() + 1;
        fill(memory, bytes, stream, value);
        check(memory, bytes, stream, value);
        OK(cuMemFreeAsync(memory, stream));
    }

    ~Witness() {
        OK(cuCtxSynchronize());
        EQUAL(Ints(words, words + wanted.size()), wanted);
    }
};

TEST(a_stream_reuses_what_it_freed_for_any_size) {
    CUmemoryPool pool = new_pool();
    CUstream stream = new_stream();
    Witness witness;
    Gate gate(stream);
    for (size_t bytes = 16 * MEBIBYTE; bytes <= 256 * MEBIBYTE; bytes += 16 * MEBIBYTE) {
        witness.use_and_free(take(pool, bytes, stream), bytes, stream);
    }
    std::vector<CUdeviceptr> parts(32);
    for (CUdeviceptr& part : parts) part = take(pool, 8 * MEBIBYTE, stream);
    EQUAL(ASK(USED_MEM_CURRENT, pool), 256 * MEBIBYTE);
    for (CUdeviceptr part : parts) witness.use_and_free(part, 8 * MEBIBYTE, stream);
    witness.use_and_free(take(pool, 256 * MEBIBYTE, stream), 256 * MEBIBYTE, stream);
    cuuint64_t reserved = ASK(RESERVED_MEM_HIGH, pool);
    if (is_anywarp()) EQUAL(reserved, 256 * MEBIBYTE);
    EQUAL(ASK(USED_MEM_HIGH, pool), 256 * MEBIBYTE);

    OK(cuMemPoolTrimTo(pool, 0));
    EQUAL(ASK(RESERVED_MEM_CURRENT, pool), reserved);
    gate.open();
}

TEST(a_stream_reuses_what_was_freed_before_the_events_it_waits_for) {
    NEEDS(is_anywarp());
    CUmemoryPool pool = new_pool();
    CUstream first = new_stream(), second = new_stream(), third = new_stream();
    auto follow = [](CUstream later, CUstream earlier) {
        CUevent event = new_event();
        OK(cuEventRecord(event, earlier));
        OK(cuStreamWaitEvent(later, event, 0));
    };
    const size_t bytes = 64 * MEBIBYTE;
    Witness witness;
    Gate gate(first);
    CUdeviceptr before = take(pool, bytes, first), after = take(pool, bytes, first);
    witness.use_and_free(before, bytes, first);
    follow(second, first);
    follow(third, second);
    witness.use_and_free(after, bytes, first);
    EQUAL(take(pool, bytes, third), before);
    CHECK(take(pool, bytes, third) != after);
    witness.use_and_free(before, bytes, third);

    // The legacy stream waits for them all without an event.
    witness.use_and_free(take(pool, 2 * bytes), 2 * bytes, nullptr);
    EQUAL(ASK(RESERVED_MEM_HIGH, pool), 3 * bytes);
    gate.open();
}

TEST(a_full_pool_makes_a_stream_wait_for_another_s_free) {
    const size_t bytes = 64 * MEBIBYTE;
    CUmemoryPool pool = pool_of_at_most(bytes);
    CUstream first = new_stream(), second = new_stream();
    CUdeviceptr memory;
    Witness witness;
    Gate gate(first);
    witness.use_and_free(take(pool, bytes, first), bytes, first);
    set(pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, 0);
    RETURNS(CUDA_ERROR_OUT_OF_MEMORY, cuMemAllocFromPoolAsync(&memory, bytes, pool, second));
    set(pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, 1);
    witness.use_and_free(take(pool, bytes, second), bytes, second);
    usleep(20000);
    RETURNS(CUDA_ERROR_NOT_READY, cuStreamQuery(second));
    gate.open();
}

TEST(gaps_between_live_allocations_serve_a_larger_one) {
    NEEDS(is_anywarp());
    const size_t bytes = 32 * MEBIBYTE;
    CUmemoryPool pool = pool_of_at_most(4 * bytes);
    CUstream stream = new_stream();
    Witness witness;
    Gate gate(stream);
    CUdeviceptr parts[4];
    for (int part = 0; part < 4; part++) witness.fill(parts[part] = take(pool, bytes, stream), bytes, stream, part);
    for (int part : {0, 2}) witness.use_and_free(parts[part], bytes, stream);
    witness.use_and_free(take(pool, 2 * bytes, stream), 2 * bytes, stream);
    for (int part : {1, 3}) witness.check(parts[part], bytes, stream, part);
    for (int part : {1, 3}) OK(cuMemFreeAsync(parts[part], stream));
    witness.use_and_free(take(pool, 4 * bytes, stream), 4 * bytes, stream);
    gate.open();
    OK(cuStreamSynchronize(stream));
    EQUAL(ASK(RESERVED_MEM_CURRENT, pool), 0);
}

TEST(allocations_in_three_streams_never_meet) {
    CUmemoryPool pool = new_pool();
    CUstream streams[] = {new_stream(), new_stream(), new_stream()};
    CUevent event = new_event();
    struct Live { CUdeviceptr memory; size_t bytes; int value; };
    std::vector<Live> live[3];
    Witness witness;
    Gate gates[] = {Gate(streams[0]), Gate(streams[1])};
    srand(1);
    for (int round = 1; round <= 240; round++) {
        int at = rand() % 3;
        if (round == 120) gates[1].open();
        if (rand() % 8 == 0) {
            OK(cuEventRecord(event, streams[rand() % 3]));
            OK(cuStreamWaitEvent(streams[at], event, 0));
        } else if (live[at].size() < 1u + rand() % 6) {
            size_t bytes = size_t(4 + rand() % 60 * 4) << rand() % 19;
            live[at].push_back({take(pool, bytes, streams[at]), bytes, round});
            EQUAL(live[at].back().memory % 512, 0);
            witness.fill(live[at].back().memory, bytes, streams[at], round);
        } else {
            auto chosen = live[at].begin() + rand() % live[at].size();
            witness.check(chosen->memory, chosen->bytes, streams[at], chosen->value);
            OK(cuMemFreeAsync(chosen->memory, streams[at]));
            live[at].erase(chosen);
        }
    }
    gates[0].open();
}

TEST(a_small_allocation_keeps_little_of_a_large_one) {
    CUmemoryPool pool = new_pool();
    set(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 128 * MEBIBYTE);
    OK(cuMemFreeAsync(take(pool, 256 * MEBIBYTE), nullptr));
    take(pool, 4);
    OK(cuStreamSynchronize(nullptr));
    EQUAL(ASK(RESERVED_MEM_CURRENT, pool), 128 * MEBIBYTE);
    OK(cuMemPoolTrimTo(pool, 64 * MEBIBYTE));
    EQUAL(ASK(RESERVED_MEM_CURRENT, pool), 64 * MEBIBYTE);
    OK(cuMemPoolTrimTo(pool, 0));
    EQUAL(ASK(RESERVED_MEM_CURRENT, pool), 32 * MEBIBYTE);
    EQUAL(ASK(USED_MEM_CURRENT, pool), 4);
}

TEST(destroying_a_pool_does_not_wait_for_its_frees) {
    CUmemoryPool pool = new_pool();
    CUstream stream = new_stream();
    Witness witness;
    Gate gate(stream);
    witness.use_and_free(take(pool, MEBIBYTE, stream), MEBIBYTE, stream);
    OK(cuMemPoolDestroy(pool));
    gate.open();
}

TEST(what_a_pool_keeps_goes_to_an_allocation_that_needs_it) {
    size_t free_bytes, total;
    OK(cuMemGetInfo(&free_bytes, &total));
    CUmemoryPool pool = new_pool();
    set(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, UINT64_MAX);
    OK(cuMemFreeAsync(take(pool, free_bytes / 5 * 3), nullptr));
    OK(cuStreamSynchronize(nullptr));
    OK(cuMemFree(allocate(free_bytes / 5 * 3)));
}

TEST(a_free_without_a_stream_does_not_wait) {
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUmemoryPool pool = new_pool();
    CUdeviceptr memory = take(pool, MEBIBYTE, stream);
    OK(cuStreamSynchronize(stream));
    Gate gate(stream);
    OK(cuMemFree(memory));
    EQUAL(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
    gate.open();
    OK(cuCtxSynchronize());
    // The pool's count would not show it: an H100's still includes the memory here.
    REFUSED(INVALID_VALUE, cuMemFree(memory));
}
