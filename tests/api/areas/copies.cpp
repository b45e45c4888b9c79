// Copies and fills of linear memory.
#include "../support/fixtures.h"

TEST(data_goes_round_in_every_direction) {
    CUdeviceptr first = upload({1, 2, 3, 4}), second = upload(Ints(4));
    OK(cuMemcpyDtoD(second + 4, first, 8));
    EQUAL(download(second, 4), (Ints{0, 1, 2, 0}));
    Ints host(4), other(4);
    OK(cuMemcpy((CUdeviceptr)host.data(), first, 16));
    OK(cuMemcpy((CUdeviceptr)other.data(), (CUdeviceptr)host.data(), 16));
    EQUAL(other, (Ints{1, 2, 3, 4}));
    OK(cuMemcpyHtoD(first, nullptr, 0));
    OK(cuMemcpyDtoH(nullptr, 0, 0));
}

TEST(asynchronous_copies_of_pinned_memory_wait_their_turn) {
    CUstream stream = new_stream();
    CUdeviceptr first = new_number(), second = new_number(), third = new_number();
    int* pinned = allocate_pinned(2);
    Gate gate(stream);
    OK(cuMemcpyHtoDAsync(first, pinned, 4, stream));
    OK(cuMemcpyDtoDAsync(second, first, 4, stream));
    OK(cuMemcpyAsync(third, second, 4, stream));
    OK(cuMemcpyDtoHAsync(pinned + 1, third, 4, stream));
    pinned[0] = 7;
    gate.open();
    OK(cuStreamSynchronize(stream));
    EQUAL(pinned[1], 7);
}

TEST(ordinary_memory_is_free_again_when_the_call_returns) {
    CUstream stream = new_stream();
    CUdeviceptr number = new_number();
    int value = 5;
    Gate gate(stream);
    OK(cuMemcpyHtoDAsync(number, &value, 4, stream));
    value = 6;
    gate.open();
    OK(append(number, 1, stream));
    OK(cuMemcpyDtoHAsync(&value, number, 4, stream));
    EQUAL(value, 51);
}

TEST(copies_past_an_allocation_are_refused) {
    CUdeviceptr memory = allocate(1024), freed = allocate(4 * MEBIBYTE);
    OK(cuMemFree(freed));
    char host[2048];
    REFUSED(INVALID_VALUE, cuMemcpyHtoD(memory, host, 1025));
    REFUSED(INVALID_VALUE, cuMemcpyDtoH(host, memory + 1000, 25));
    REFUSED(INVALID_VALUE, cuMemcpyDtoD(memory, allocate(16), 1024));
    REFUSED(INVALID_VALUE, cuMemcpy(memory, (CUdeviceptr)host, 2048));
    REFUSED(INVALID_VALUE, cuMemcpyHtoDAsync(memory, host, 1025, nullptr));
    REFUSED(INVALID_VALUE, cuMemcpyHtoD(0, host, 4));
    REFUSED(INVALID_VALUE, cuMemcpyHtoD(memory, nullptr, 4));
    REFUSED(INVALID_VALUE, cuMemcpyDtoH(nullptr, memory, 4));
    REFUSED(INVALID_VALUE, cuMemcpyHtoD(freed, host, 4));
    REFUSED(INVALID_VALUE, cuMemcpyDtoH(host, freed, 4));
    REFUSED(INVALID_VALUE, cuMemcpyHtoD((CUdeviceptr)host, host + 8, 4));
    REFUSED(INVALID_VALUE, cuMemcpyDtoH(allocate_pinned(1), memory, 1024));
}

// From the middle of a 4 by 3 matrix on the host, 2 by 2 numbers into rows of 3.
static CUDA_MEMCPY2D rectangle(const Ints& from, CUdeviceptr to) {
    CUDA_MEMCPY2D copy = {};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = from.data();
    copy.srcPitch = 16;
    copy.srcXInBytes = 4;
    copy.srcY = 1;
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = to;
    copy.dstPitch = 12;
    copy.WidthInBytes = 8;
    copy.Height = 2;
    return copy;
}

TEST(rectangles_keep_their_pitches) {
    Ints matrix = counting(12), wanted = {5, 6, 0, 9, 10, 0};
    auto queued = [](const CUDA_MEMCPY2D* copy) { return cuMemcpy2DAsync(copy, nullptr); };
    for (auto call : {cuMemcpy2D, cuMemcpy2DUnaligned, +queued}) {
        CUDA_MEMCPY2D copy = rectangle(matrix, upload(Ints(6)));
        OK(call(&copy));
        EQUAL(download(copy.dstDevice, 6), wanted);
    }

    auto changed = [&](auto change) {
        CUDA_MEMCPY2D copy = rectangle(matrix, allocate(24));
        change(copy);
        return cuMemcpy2D(&copy);
    };
    OK(changed([](auto& copy) { copy.Height = 0; }));
    REFUSED(INVALID_VALUE, changed([](auto& copy) { copy.dstPitch = 4; }));
    REFUSED(INVALID_VALUE, changed([](auto& copy) { copy.srcPitch = 4; }));
    REFUSED(INVALID_VALUE, changed([](auto& copy) { copy.srcXInBytes = 12; }));
    REFUSED(INVALID_VALUE, changed([](auto& copy) { copy.dstY = 1; }));
    REFUSED(INVALID_VALUE, changed([](auto& copy) { copy.srcHost = nullptr; }));
    REFUSED(INVALID_VALUE, changed([](auto& copy) { copy.dstMemoryType = CUmemorytype(9); }));
}

TEST(a_tall_column_is_copied_and_filled) {
    constexpr int ROWS = 3000;
    CUDA_MEMCPY2D copy = {};
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = upload(counting(ROWS));
    copy.dstDevice = allocate(8 * ROWS);
    copy.srcPitch = copy.WidthInBytes = 4;
    copy.dstPitch = 8;
    copy.Height = ROWS;
    OK(cuMemcpy2DUnaligned(&copy));
    OK(cuMemsetD2D32(copy.dstDevice + 4, 8, -1, 1, ROWS));
    Ints wanted(2 * ROWS, -1);
    for (int row = 0; row < ROWS; row++) wanted[2 * row] = row;
    CHECK(download(copy.dstDevice, 2 * ROWS) == wanted);
}

// The far 2 by 2 by 2 corner of a cube of side 3.
template <class Copy>
Copy corner() {
    Copy copy = {};
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = upload(counting(27));
    copy.srcXInBytes = 4;
    copy.srcY = copy.srcZ = 1;
    copy.srcPitch = 12;
    copy.srcHeight = 3;
    copy.dstDevice = upload(Ints(8));
    copy.dstPitch = copy.WidthInBytes = 8;
    copy.dstHeight = copy.Height = copy.Depth = 2;
    return copy;
}

const Ints CORNER = {13, 14, 16, 17, 22, 23, 25, 26};

TEST(boxes_keep_their_slices) {
    auto blocking = corner<CUDA_MEMCPY3D>(), queued = corner<CUDA_MEMCPY3D>();
    OK(cuMemcpy3D(&blocking));
    OK(cuMemcpy3DAsync(&queued, nullptr));
    EQUAL(download(blocking.dstDevice, 8), CORNER);
    EQUAL(download(queued.dstDevice, 8), CORNER);

    auto changed = [&](auto change) {
        auto copy = corner<CUDA_MEMCPY3D>();
        change(copy);
        return cuMemcpy3D(&copy);
    };
    REFUSED(INVALID_VALUE, changed([](auto& copy) { copy.Depth = 3; }));
    REFUSED(INVALID_VALUE, changed([](auto& copy) { copy.dstHeight = 1; }));
    REFUSED(INVALID_VALUE, changed([](auto& copy) { copy.srcHeight = 2; }));
}

TEST(copies_cross_contexts) {
    CUcontext source = current_context();
    CUdeviceptr from = new_number(4);
    auto blocking = corner<CUDA_MEMCPY3D_PEER>(), queued = corner<CUDA_MEMCPY3D_PEER>();
    OK(append(from, 2));
    CUcontext target = new_context(device_count() - 1);
    CUdeviceptr to = upload(Ints(2));
    OK(cuMemcpyPeer(to, target, from, source, 4));
    OK(cuMemcpyPeerAsync(to + 4, target, from, source, 4, nullptr));
    EQUAL(download(to, 2), (Ints{42, 42}));

    for (auto* copy : {&blocking, &queued}) {
        copy->srcContext = source;
        copy->dstContext = target;
        copy->dstDevice = upload(Ints(8));
    }
    OK(cuMemcpy3DPeer(&blocking));
    OK(cuMemcpy3DPeerAsync(&queued, nullptr));
    EQUAL(download(blocking.dstDevice, 8), CORNER);
    EQUAL(download(queued.dstDevice, 8), CORNER);
    REFUSED(INVALID_VALUE, cuMemcpyPeer(to, target, from, source, 4096));
}

TEST(a_batch_copies_from_anywhere) {
    CUstream stream = new_stream();
    int on_stack = 3;
    CUdeviceptr all = upload(Ints(3)), to[] = {all, all + 4, all + 8};
    CUdeviceptr from[] = {new_number(1), new_number(2), (CUdeviceptr)&on_stack};
    size_t sizes[] = {4, 4, 4}, starts[] = {0, 2};
    CUmemcpyAttributes orders[] = {{CU_MEMCPY_SRC_ACCESS_ORDER_STREAM}, {CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL}};
    OK(cuMemcpyBatchAsync(to, from, sizes, 3, orders, starts, 2, stream));
    on_stack = 0;
    EQUAL(download(all, 3), (Ints{1, 2, 3}));

    CUmemcpyAttributes unordered = {};
    REFUSED(INVALID_VALUE, cuMemcpyBatchAsync(to, from, sizes, 3, orders, starts, 2, nullptr));
    REFUSED(INVALID_VALUE, cuMemcpyBatchAsync(to, from, sizes, 0, orders, starts, 1, stream));
    REFUSED(INVALID_VALUE, cuMemcpyBatchAsync(to, from, sizes, 3, orders, starts + 1, 1, stream));
    REFUSED(INVALID_VALUE, cuMemcpyBatchAsync(to, from, sizes, 3, &unordered, starts, 1, stream));
}

TEST(a_batch_copies_boxes) {
    CUstream stream = new_stream();
    CUDA_MEMCPY3D_BATCH_OP copy = {};
    copy.src.type = copy.dst.type = CU_MEMCPY_OPERAND_TYPE_POINTER;
    copy.src.op.ptr = {upload(counting(27)) + 13 * 4, 12, 3};
    copy.dst.op.ptr.ptr = upload(Ints(8));
    copy.extent = {8, 2, 2};
    copy.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
    OK(cuMemcpy3DBatchAsync(1, &copy, 0, stream));
    EQUAL(download(copy.dst.op.ptr.ptr, 8), CORNER);
    REFUSED(INVALID_VALUE, cuMemcpy3DBatchAsync(1, &copy, BAD_FLAGS, stream));
    copy.src.op.ptr.rowLength = 4;
    REFUSED(INVALID_VALUE, cuMemcpy3DBatchAsync(1, &copy, 0, stream));
}

TEST(fills_write_elements_of_each_width) {
    CUdeviceptr memory = upload(Bytes(16));
    OK(cuMemsetD8(memory + 1, 1, 1));
    OK(cuMemsetD16(memory + 2, 0x0302, 1));
    OK(cuMemsetD32(memory + 4, 0x07060504, 1));
    OK(cuMemsetD8Async(memory + 8, 8, 2, nullptr));
    OK(cuMemsetD16Async(memory + 10, 0x0b0a, 1, nullptr));
    OK(cuMemsetD32Async(memory + 12, 12, 1, nullptr));
    EQUAL(download<unsigned char>(memory, 16), (Bytes{0, 1, 2, 3, 4, 5, 6, 7, 8, 8, 10, 11, 12, 0, 0, 0}));

    int* pinned = allocate_pinned(1);
    OK(cuMemsetD32((CUdeviceptr)pinned, 9, 1));
    EQUAL(*pinned, 9);
    OK(cuMemsetD8(0, 0, 0));
    REFUSED(INVALID_VALUE, cuMemsetD8(memory, 0, 17));
    REFUSED(INVALID_VALUE, cuMemsetD16(memory + 1, 0, 1));
    REFUSED(INVALID_VALUE, cuMemsetD32(memory + 2, 0, 1));
    REFUSED(INVALID_VALUE, cuMemsetD32Async(memory, 0, 5, nullptr));
    REFUSED(INVALID_VALUE, cuMemsetD8((CUdeviceptr)&pinned, 0, 1));
}

TEST(fills_of_rectangles_skip_the_padding) {
    CUdeviceptr memory = upload(Ints(16));
    OK(cuMemsetD2D8(memory, 32, 1, 1, 2));
    OK(cuMemsetD2D16(memory + 4, 32, 2, 1, 2));
    OK(cuMemsetD2D32(memory + 8, 32, 3, 2, 2));
    OK(cuMemsetD2D8Async(memory + 16, 32, 4, 1, 2, nullptr));
    OK(cuMemsetD2D16Async(memory + 20, 32, 5, 1, 2, nullptr));
    OK(cuMemsetD2D32Async(memory + 24, 32, 6, 1, 2, nullptr));
    EQUAL(download(memory, 16), (Ints{1, 2, 3, 3, 4, 5, 6, 0, 1, 2, 3, 3, 4, 5, 6, 0}));
    REFUSED(INVALID_VALUE, cuMemsetD2D32(memory, 32, 0, 1, 3));
    REFUSED(INVALID_VALUE, cuMemsetD2D32(memory, 6, 0, 1, 2));
    REFUSED(INVALID_VALUE, cuMemsetD2D8(memory, 4, 0, 8, 2));
}

TEST(long_pitched_copies_and_fills_return_at_once) {
    constexpr int ROWS = 50001, PITCH = 8;
    Ints source = counting(3 * ROWS), wanted(ROWS * PITCH);
    CUdeviceptr target = upload(wanted);
    CUDA_MEMCPY2D in = {};
    in.srcMemoryType = CU_MEMORYTYPE_HOST, in.srcHost = source.data(), in.srcPitch = 12;
    in.dstMemoryType = CU_MEMORYTYPE_DEVICE, in.dstDevice = target, in.dstPitch = 4 * PITCH;
    in.WidthInBytes = 8, in.Height = 1000;
    CUDA_MEMCPY2D across = in;
    across.srcMemoryType = CU_MEMORYTYPE_DEVICE, across.srcDevice = upload(source);
    across.dstXInBytes = 8, across.Height = ROWS;
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    auto submit = [&](unsigned pattern) {
        OK(cuMemcpy2DAsync(&in, stream));
        OK(cuMemcpy2DAsync(&across, stream));
        OK(cuMemsetD2D32Async(target + 16, 4 * PITCH, pattern, 3, ROWS, stream));
    };
    // NVIDIA's driver loads kernels for these, which may wait.
    submit(1);
    OK(cuMemsetD32Async(target, 0, wanted.size(), stream));
    OK(cuStreamSynchronize(stream));
    Gate gate(stream);
    submit(0x01020304);
    source.assign(source.size(), -1);
    gate.open();
    OK(cuStreamSynchronize(stream));
    for (int row = 0; row < ROWS; row++) {
        int* at = &wanted[row * PITCH];
        if (row < 1000) at[0] = 3 * row, at[1] = 3 * row + 1;
        at[2] = 3 * row, at[3] = 3 * row + 1;
        at[4] = at[5] = at[6] = 0x01020304;
    }
    CHECK(download(target, wanted.size()) == wanted);
}

TEST(a_peer_copy_returns_at_once_and_keeps_its_place) {
    CUdeviceptr from = new_number(), to = new_number();
    CUstream stream = new_stream();
    warm_up();
    Gate gate(stream);
    OK(append(from, 1, stream));
    OK(cuMemcpyPeer(to, current_context(), from, current_context(), 4));
    OK(append(to, 2, new_stream()));
    gate.open_late();
    EQUAL(number_at(to), 12);
}
