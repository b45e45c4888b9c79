// The order in which streams run their work, and the host's functions in them.
#include "../support/fixtures.h"

TEST(the_legacy_stream_waits_for_blocking_streams) {
    CUdeviceptr number = new_number();
    CUstream stream = new_stream();
    Gate gate(stream);
    OK(append(number, 1, stream));
    OK(append(number, 2, CU_STREAM_LEGACY));
    RETURNS(CUDA_ERROR_NOT_READY, cuStreamQuery(nullptr));
    gate.open_late();
    EQUAL(number_at(number), 12);
    OK(cuStreamQuery(stream));
}

TEST(blocking_streams_wait_for_the_legacy_stream) {
    CUdeviceptr number = new_number();
    CUstream stream = new_stream();
    Gate gate(nullptr);
    OK(append(number, 1));
    OK(append(number, 2, stream));
    OK(append(number, 3));
    OK(append(number, 4, CU_STREAM_PER_THREAD));
    gate.open_late();
    EQUAL(number_at(number), 1234);
}

TEST(a_non_blocking_stream_waits_for_nothing) {
    CUdeviceptr number = new_number();
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    warm_up();
    Gate gate(nullptr);
    OK(append(number, 2));
    OK(append(number, 1, stream));
    OK(cuStreamSynchronize(stream));
    gate.open();
    EQUAL(number_at(number), 12);
}

TEST(work_outlives_its_stream) {
    int* number = allocate_pinned(1);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    Gate gate(stream);
    OK(append((CUdeviceptr)number, 1, stream));
    OK(cuStreamDestroy(stream));
    gate.open_late();
    OK(cuCtxSynchronize_v2(current_context()));
    EQUAL(*number, 1);
}

TEST(a_stream_describes_itself) {
    CUstream stream = GET(CUstream, cuStreamCreateWithPriority(&out, CU_STREAM_NON_BLOCKING, -99));
    EQUAL(GET(int, cuStreamGetPriority(stream, &out)), -5);
    EQUAL(GET(int, cuStreamGetPriority(nullptr, &out)), 0);
    EQUAL(GET(unsigned, cuStreamGetFlags(stream, &out)), CU_STREAM_NON_BLOCKING);
    EQUAL(GET(unsigned, cuStreamGetFlags(CU_STREAM_PER_THREAD, &out)), CU_STREAM_DEFAULT);
    EQUAL(GET(CUdevice, cuStreamGetDevice(stream, &out)), 0);
    CHECK(GET(CUcontext, cuStreamGetCtx(stream, &out)) == current_context());
    CUgreenCtx green;
    CHECK(GET(CUcontext, cuStreamGetCtx_v2(stream, &out, &green)) == current_context() && !green);
    CHECK(GET(CUgreenCtx, cuStreamGetGreenCtx(stream, &out)) == nullptr);
    auto id = [](CUstream stream) { return GET(unsigned long long, cuStreamGetId(stream, &out)); };
    CHECK(id(nullptr) == id(CU_STREAM_LEGACY) && id(nullptr) != id(stream));

    REFUSED(INVALID_VALUE, cuStreamCreate(&stream, BAD_FLAGS));
    REFUSED(INVALID_HANDLE, cuStreamDestroy(nullptr));
    REFUSED(INVALID_HANDLE, cuStreamDestroy(CU_STREAM_LEGACY));
    REFUSED(INVALID_HANDLE, cuStreamDestroy(CU_STREAM_PER_THREAD));
}

TEST(attributes_are_kept_and_copied) {
    CUstream first = new_stream(), second = new_stream();
    CUstreamAttrID policy = CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY;
    CUstreamAttrValue value = {};
    value.syncPolicy = CU_SYNC_POLICY_YIELD;
    OK(cuStreamSetAttribute(first, policy, &value));
    OK(cuStreamCopyAttributes(second, first));
    EQUAL(GET(CUstreamAttrValue, cuStreamGetAttribute(second, policy, &out)).syncPolicy, CU_SYNC_POLICY_YIELD);

    REFUSED(INVALID_VALUE, cuStreamGetAttribute(first, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value));
    value.syncPolicy = CUsynchronizationPolicy(99);
    REFUSED(INVALID_VALUE, cuStreamSetAttribute(first, policy, &value));
}

TEST(host_functions_take_their_place_among_kernels) {
    int* number = allocate_pinned(1);
    CUstream stream = new_stream();
    auto callback = [](CUstream, CUresult status, void* number) {
        if (status == CUDA_SUCCESS) append_nine(number);
    };
    OK(append((CUdeviceptr)number, 1, stream));
    OK(cuLaunchHostFunc(stream, append_nine, number));
    OK(append((CUdeviceptr)number, 2, stream));
    OK(cuStreamAddCallback(stream, callback, number, 0));
    OK(cuStreamSynchronize(stream));
    EQUAL(*number, 1929);

    REFUSED(INVALID_VALUE, cuLaunchHostFunc(stream, nullptr, number));
    REFUSED(INVALID_VALUE, cuStreamAddCallback(stream, nullptr, number, 0));
    REFUSED(INVALID_VALUE, cuStreamAddCallback(stream, callback, number, 1));
}

TEST(a_host_function_may_not_call_the_driver) {
    CUstream stream = new_stream();
    static bool is_ours = is_anywarp();
    auto meddle = [](void* stream) {
        CUdeviceptr memory;
        // NVIDIA's driver waits for ever.
        if (is_ours) REFUSED(NOT_PERMITTED, cuStreamSynchronize((CUstream)stream));
        REFUSED(NOT_PERMITTED, cuCtxSynchronize());
        REFUSED(NOT_PERMITTED, cuMemAlloc(&memory, 4));
    };
    OK(cuLaunchHostFunc(stream, meddle, stream));
    OK(cuStreamSynchronize(stream));
}

TEST(a_stream_waits_for_a_word) {
    CUstream stream = new_stream();
    volatile int* words = allocate_pinned(4);
    CUdeviceptr narrow = (CUdeviceptr)words, wide = narrow + 8;
    auto waits_until = [&](int index, int value) {
        usleep(5000);
        RETURNS(CUDA_ERROR_NOT_READY, cuStreamQuery(stream));
        words[index] = value;
        OK(cuStreamSynchronize(stream));
    };
    words[0] = -1;
    OK(cuStreamWaitValue32(stream, narrow, 5, CU_STREAM_WAIT_VALUE_GEQ));
    waits_until(0, 6);
    OK(cuStreamWaitValue32(stream, narrow, 9, CU_STREAM_WAIT_VALUE_AND));
    waits_until(0, 8);
    OK(cuStreamWaitValue32(stream, narrow, ~8u, CU_STREAM_WAIT_VALUE_NOR));
    waits_until(0, 0);
    OK(cuStreamWaitValue64(stream, wide, 1ull << 32, CU_STREAM_WAIT_VALUE_EQ));
    waits_until(3, 1);
}

TEST(a_stream_writes_a_word_for_another) {
    CUstream writer = new_stream(), reader = new_stream();
    CUdeviceptr words = upload(Ints(4));
    OK(cuStreamWriteValue32(writer, words, 1, 0));
    OK(cuStreamWriteValue64(writer, words + 8, 3ull << 32 | 2, 0));
    CUstreamBatchMemOpParams steps[2] = {};
    steps[0].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, words + 12, {3}, CU_STREAM_WAIT_VALUE_EQ};
    steps[1].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, words + 4, {7}};
    OK(cuStreamBatchMemOp(reader, 2, steps, 0));
    EQUAL(download(words, 4), (Ints{1, 7, 2, 3}));

    int ordinary;
    REFUSED(INVALID_VALUE, cuStreamWriteValue32(writer, words + 2, 1, 0));
    REFUSED(INVALID_VALUE, cuStreamWriteValue64(writer, words + 4, 1, 0));
    REFUSED(INVALID_VALUE, cuStreamWriteValue32(writer, (CUdeviceptr)&ordinary, 1, 0));
    REFUSED(INVALID_VALUE, cuStreamWriteValue32(writer, words, 1, BAD_FLAGS));
    REFUSED(INVALID_VALUE, cuStreamWaitValue32(writer, words, 1, BAD_FLAGS));
    REFUSED(INVALID_VALUE, cuStreamBatchMemOp(writer, 2, steps, 1));
    steps[0].operation = CUstreamBatchMemOpType(99);
    REFUSED(INVALID_VALUE, cuStreamBatchMemOp(writer, 2, steps, 0));
}

TEST(streams_and_events_are_destroyed_without_a_wait_and_their_work_goes_on) {
    CUdeviceptr total = new_number();
    CUstream gated = new_stream(CU_STREAM_NON_BLOCKING);
    OK(launch(kernel("count_threads"), {}, gated, total));
    Gate gate(gated);
    for (int count = 0; count < 20; count++) {
        CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
        CUevent event = new_event();
        OK(cuEventRecord(event, gated));
        OK(cuStreamWaitEvent(stream, event, 0));
        OK(launch(kernel("count_threads"), {}, stream, total));
        OK(cuEventDestroy(event));
        OK(cuStreamDestroy(stream));
    }
    gate.open_late();
    OK(cuCtxSynchronize());
    EQUAL(number_at(total), 21);
}
