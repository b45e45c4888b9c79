// Every form of launch, the limits on shapes, attributes and occupancy.
#include <cuda_occupancy.h>

#include "../support/fixtures.h"

#define ASK(what, function) GET(int, cuFuncGetAttribute(&out, CU_FUNC_ATTRIBUTE_##what, function))

// The parameters of `add_arguments`.
struct Arguments {
    char small = 1;
    struct {
        short first = 20;
        long long second = 1ll << 40;
    } pair;
    float real = 300;
    CUdeviceptr sum = upload<long long>({0});

    bool were_added() { return download<long long>(sum, 1)[0] == (1ll << 40) + 321; }
};

static CUlaunchConfig config_of(Shape shape, CUlaunchAttribute* attribute = nullptr) {
    return {shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared_bytes, nullptr, attribute, attribute != nullptr};
}

TEST(a_grid_has_three_dimensions_within_limits) {
    CUfunction function = kernel("count_threads");
    CUdeviceptr total = new_number();
    void* list[] = {&total};
    auto shaped = [&](Ints grid, Ints block) {
        return cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2], 0, nullptr, list, nullptr);
    };
    OK(shaped({2, 3, 4}, {5, 3, 2}));
    EQUAL(number_at(total), 720);

    REFUSED(INVALID_VALUE, shaped({0, 1, 1}, {1, 1, 1}));
    REFUSED(INVALID_VALUE, shaped({1, 1, 1}, {1, 0, 1}));
    REFUSED(INVALID_VALUE, shaped({-1, 1, 1}, {1, 1, 1}));
    REFUSED(INVALID_VALUE, shaped({1, 65536, 1}, {1, 1, 1}));
    REFUSED(INVALID_VALUE, shaped({1, 1, 65536}, {1, 1, 1}));
    REFUSED(INVALID_VALUE, shaped({1, 1, 1}, {1025, 1, 1}));
    REFUSED(INVALID_VALUE, shaped({1, 1, 1}, {1, 1, 65}));
    REFUSED(INVALID_VALUE, shaped({1, 1, 1}, {32, 32, 2}));
    REFUSED(INVALID_VALUE, launch(kernel("reverse_in_static"), {1, 65}, nullptr, total));
    REFUSED(INVALID_HANDLE, launch(nullptr, {}, nullptr, total));
    OK(cuCtxSynchronize());
}

TEST(arguments_come_one_by_one_or_packed) {
    CUfunction function = kernel("add_arguments");
    Arguments each, packed;
    OK(launch(function, {}, nullptr, each.small, each.pair, each.real, each.sum));
    CHECK(each.were_added());

    size_t bytes = sizeof packed;
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    auto with = [&](void** list, void** extra) {
        return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, list, extra);
    };
    OK(with(nullptr, extra));
    CHECK(packed.were_added());

    void* list[] = {&each.small, &each.pair, &each.real, &each.sum};
    void* unknown[] = {(void*)99, &packed, CU_LAUNCH_PARAM_END};
    REFUSED(INVALID_VALUE, with(nullptr, nullptr));
    REFUSED(INVALID_VALUE, with(list, extra));
    REFUSED(INVALID_VALUE, with(nullptr, unknown));
    bytes += 8;
    REFUSED(LAUNCH_OUT_OF_RESOURCES, with(nullptr, extra));
}

TEST(packed_arguments_may_not_end_in_padding) {
    struct {
        CUdeviceptr number = new_number(4);
        int digit = 2;
    } packed;
    size_t bytes = sizeof packed;
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    auto launch_packed = [&] { return cuLaunchKernel(kernel("append_digit"), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra); };
    REFUSED(LAUNCH_OUT_OF_RESOURCES, launch_packed());
    bytes -= 4;
    OK(launch_packed());
    EQUAL(number_at(packed.number), 42);
}

TEST(the_oldest_calls_build_a_launch_in_steps) {
    CUfunction function = kernel("add_arguments");
    Arguments arguments;
    OK(cuFuncSetBlockShape(function, 1, 1, 1));
    OK(cuFuncSetSharedSize(function, 16));
    OK(cuParamSeti(function, offsetof(Arguments, small), arguments.small));
    OK(cuParamSetv(function, offsetof(Arguments, pair), &arguments.pair, sizeof arguments.pair));
    OK(cuParamSetf(function, offsetof(Arguments, real), arguments.real));
    OK(cuParamSetv(function, offsetof(Arguments, sum), &arguments.sum, sizeof arguments.sum));
    OK(cuParamSetSize(function, sizeof arguments));
    OK(cuLaunch(function));
    CHECK(arguments.were_added());

    function = kernel("count_threads");
    CUdeviceptr total = new_number();
    OK(cuParamSetv(function, 0, &total, sizeof total));
    OK(cuParamSetSize(function, sizeof total));
    OK(cuFuncSetBlockShape(function, 5, 3, 2));
    OK(cuLaunchGrid(function, 2, 3));
    OK(cuLaunchGridAsync(function, 1, 1, new_stream()));
    EQUAL(number_at(total), 210);
    REFUSED(INVALID_VALUE, cuLaunchGrid(function, 0, 1));
    REFUSED(INVALID_VALUE, cuFuncSetBlockShape(function, 0, 1, 1));
    REFUSED(INVALID_VALUE, cuParamSetSize(function, 1 << 20));
    REFUSED(INVALID_VALUE, cuParamSeti(function, 1 << 20, 0));
}

TEST(large_shared_memory_must_be_asked_for) {
    CUfunction function = kernel("reverse_in_dynamic");
    CUfunction_attribute most = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    unsigned bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    CUdeviceptr values = upload({1, 2, 3});
    int start = bytes / 4 - 3;
    EQUAL(ASK(MAX_DYNAMIC_SHARED_SIZE_BYTES, function), 48 << 10);
    REFUSED(INVALID_VALUE, launch(function, {1, 3, bytes}, nullptr, values, start));
    REFUSED(INVALID_VALUE, cuFuncSetAttribute(function, most, bytes + 1));
    OK(cuFuncSetAttribute(function, most, bytes));
    OK(launch(function, {1, 3, bytes}, nullptr, values, start));
    EQUAL(download(values, 3), (Ints{3, 2, 1}));
}

TEST(a_function_describes_itself) {
    CUfunction function = kernel("reverse_in_static");
    EQUAL(ASK(MAX_THREADS_PER_BLOCK, function), 64);
    EQUAL(ASK(SHARED_SIZE_BYTES, function), 256);
    EQUAL(ASK(MAX_DYNAMIC_SHARED_SIZE_BYTES, function), (48 << 10) - 256);
    EQUAL(ASK(PTX_VERSION, function), 75);
    EQUAL(ASK(BINARY_VERSION, function) / 10, attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
    EQUAL(ASK(PREFERRED_SHARED_MEMORY_CARVEOUT, function), -1);
    OK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 50));
    EQUAL(ASK(PREFERRED_SHARED_MEMORY_CARVEOUT, function), 50);
    OK(cuFuncSetCacheConfig(function, CU_FUNC_CACHE_PREFER_SHARED));
    OK(cuFuncSetSharedMemConfig(function, CU_SHARED_MEM_CONFIG_DEFAULT_BANK_SIZE));
    CHECK(!strcmp(GET(const char*, cuFuncGetName(&out, function)), "reverse_in_static"));

    size_t offset, bytes;
    OK(cuFuncGetParamInfo(kernel("add_arguments"), 1, &offset, &bytes));
    CHECK(offset == 8 && bytes == 16);

    int value;
    REFUSED(INVALID_VALUE, cuFuncGetParamInfo(function, 1, &offset, &bytes));
    REFUSED(INVALID_VALUE, cuFuncGetAttribute(&value, CUfunction_attribute(99), function));
    REFUSED(INVALID_VALUE, cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS, 8));
    REFUSED(INVALID_VALUE, cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 101));
    REFUSED(INVALID_VALUE, cuFuncSetCacheConfig(function, CUfunc_cache(99)));
}

TEST(a_cooperative_grid_is_as_large_as_occupancy_says) {
    CUfunction function = kernel("meet");
    unsigned blocks = GET(int, cuOccupancyMaxActiveBlocksPerMultiprocessor(&out, function, 64, 0)) *
                      attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    CUdeviceptr arrived = new_number(), witnesses = new_number();
    void* list[] = {&arrived, &witnesses};
    OK(cuLaunchCooperativeKernel(function, blocks, 1, 1, 64, 1, 1, 0, nullptr, list));
    EQUAL(number_at(witnesses), blocks);
    REFUSED(COOPERATIVE_LAUNCH_TOO_LARGE, cuLaunchCooperativeKernel(function, blocks + 1, 1, 1, 64, 1, 1, 0, nullptr, list));

    CUlaunchAttribute together = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
    together.value.cooperative = 1;
    CUlaunchConfig config = config_of({blocks, 64}, &together);
    OK(cuMemsetD32(arrived, 0, 1));
    OK(cuLaunchKernelEx(&config, function, list, nullptr));
    EQUAL(number_at(witnesses), 2 * blocks);
    config.gridDimX++;
    REFUSED(COOPERATIVE_LAUNCH_TOO_LARGE, cuLaunchKernelEx(&config, function, list, nullptr));
}

TEST(a_launch_takes_attributes) {
    CUfunction function = kernel("append_digit");
    CUdeviceptr number = new_number();
    int digit = 4;
    void* list[] = {&number, &digit};
    CUlaunchAttribute attribute = {CU_LAUNCH_ATTRIBUTE_PRIORITY};
    CUlaunchConfig config = config_of({}, &attribute);
    OK(cuLaunchKernelEx(&config, function, list, nullptr));

    CUevent event = new_event(CU_EVENT_DISABLE_TIMING);
    attribute = {CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT};
    attribute.value.launchCompletionEvent.event = event;
    Gate gate(nullptr);
    OK(cuLaunchKernelEx(&config, function, list, nullptr));
    RETURNS(CUDA_ERROR_NOT_READY, cuEventQuery(event));
    gate.open();
    EQUAL(number_at(number), 44);
    OK(cuEventQuery(event));

    attribute = {CUlaunchAttributeID(99)};
    REFUSED(INVALID_VALUE, cuLaunchKernelEx(&config, function, list, nullptr));
    attribute = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    attribute.value.clusterDim = {2, 1, 1};
    REFUSED(INVALID_CLUSTER_SIZE, cuLaunchKernelEx(&config, function, list, nullptr));
}

TEST(occupancy_answers_agree_with_each_other) {
    CUfunction function = kernel("reverse_in_dynamic");
    auto blocks = [&](int threads, size_t bytes) {
        return GET(int, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&out, function, threads, bytes, 0));
    };
    CHECK(blocks(64, 0) > 0 && blocks(64, 0) >= blocks(64, 40000) && blocks(64, 40000) > 0);
    EQUAL(blocks(64, MEBIBYTE), 0);
    EQUAL(blocks(2048, 0), 0);

    int grid, threads;
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &threads, function, nullptr, 0, 0));
    EQUAL(grid, blocks(threads, 0) * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    auto kibibyte_each = [](int threads) { return size_t(threads) << 10; };
    OK(cuOccupancyMaxPotentialBlockSizeWithFlags(&grid, &threads, function, kibibyte_each, 0, 256, 0));
    EQUAL(threads, 32);
    size_t bytes = GET(size_t, cuOccupancyAvailableDynamicSMemPerBlock(&out, function, 1, 64));
    EQUAL(bytes, 48 << 10);

    REFUSED(INVALID_VALUE, cuOccupancyMaxActiveBlocksPerMultiprocessor(&grid, function, 0, 0));
    REFUSED(INVALID_VALUE, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&grid, function, 64, 0, BAD_FLAGS));
    REFUSED(INVALID_VALUE, cuOccupancyMaxPotentialBlockSize(&grid, &threads, function, nullptr, 0, -1));
    REFUSED(INVALID_VALUE, cuOccupancyAvailableDynamicSMemPerBlock(&bytes, function, 999, 64));
}

TEST(occupancy_is_that_of_the_toolkits_calculator) {
#define DEVICE(what) attribute(CU_DEVICE_ATTRIBUTE_##what)
    cudaOccDeviceProp device;
    device.computeMajor = DEVICE(COMPUTE_CAPABILITY_MAJOR);
    device.computeMinor = DEVICE(COMPUTE_CAPABILITY_MINOR);
    device.maxThreadsPerBlock = DEVICE(MAX_THREADS_PER_BLOCK);
    device.maxThreadsPerMultiprocessor = DEVICE(MAX_THREADS_PER_MULTIPROCESSOR);
    device.regsPerBlock = DEVICE(MAX_REGISTERS_PER_BLOCK);
    device.regsPerMultiprocessor = DEVICE(MAX_REGISTERS_PER_MULTIPROCESSOR);
    device.warpSize = DEVICE(WARP_SIZE);
    device.sharedMemPerBlock = DEVICE(MAX_SHARED_MEMORY_PER_BLOCK);
    device.sharedMemPerMultiprocessor = DEVICE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    device.numSms = DEVICE(MULTIPROCESSOR_COUNT);
    device.sharedMemPerBlockOptin = DEVICE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    device.reservedSharedMemPerBlock = DEVICE(RESERVED_SHARED_MEMORY_PER_BLOCK);

    CUfunction function = kernel("reverse_in_dynamic");
    int most = device.sharedMemPerBlockOptin;
    OK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most));
    cudaOccFuncAttributes described;
    described.maxThreadsPerBlock = ASK(MAX_THREADS_PER_BLOCK, function);
    described.numRegs = ASK(NUM_REGS, function);
    described.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    described.maxDynamicSharedSizeBytes = most;
    described.numBlockBarriers = 1;

    for (int round = 0; round < 7; round++) {
        int cache = round % 4, carveout = Ints{-1, -1, -1, -1, 0, 30, 100}[round];
        OK(cuFuncSetCacheConfig(function, CUfunc_cache(cache)));
        OK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, carveout));
        cudaOccDeviceState state;
        state.cacheConfig = cudaOccCacheConfig(cache);
        state.carveoutConfig = cudaOccCarveoutConfig(carveout);
        for (int threads : {1, 64, 100, 640, 1024}) {
            for (int bytes : {0, 1, 6300, 8192, 20000, 49152, most, most + 1}) {
                cudaOccResult wanted;
                EQUAL(cudaOccMaxActiveBlocksPerMultiprocessor(&wanted, &device, &described, &state, threads, bytes), CUDA_OCC_SUCCESS);
                EQUAL(GET(int, cuOccupancyMaxActiveBlocksPerMultiprocessor(&out, function, threads, bytes)), wanted.activeBlocksPerMultiprocessor);
                EQUAL(wanted.blockLimitBlocks, DEVICE(MAX_BLOCKS_PER_MULTIPROCESSOR));
            }
        }
    }
}

TEST(blocks_that_never_meet_can_be_as_many_as_occupancy_says) {
    CUfunction function = kernel("reverse_in_dynamic");
    unsigned blocks = GET(int, cuOccupancyMaxActiveBlocksPerMultiprocessor(&out, function, 1, 4)) *
                      attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    CUdeviceptr value = new_number(7);
    int start = 0;
    void* list[] = {&value, &start};
    OK(cuLaunchCooperativeKernel(function, blocks, 1, 1, 1, 1, 1, 4, nullptr, list));
    EQUAL(number_at(value), 7);
}
