// Memory, events and pools that two processes share.
#include <sys/socket.h>

#include "../support/fixtures.h"

// A second process, forked before either has called the driver. Both get a context.
class Partner {
  public:
    template <class Work>
    explicit Partner(Work work) {
        int ends[2];
        CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
        bool is_child = fork() == 0;
        socket_ = ends[is_child];
        close(ends[!is_child]);
        OK(cuInit(0));
        new_context();
        NEEDS(attribute(CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED));
        if (is_child) {
            work(*this);
            exit(runner::failures != 0);
        }
    }

    template <class T>
    void send(T value) {
        CHECK(write(socket_, &value, sizeof value) == sizeof value);
    }

    template <class T>
    T receive() {
        T value{};
        CHECK(read(socket_, &value, sizeof value) == sizeof value);
        return value;
    }

    void send_file(int descriptor) {
        Envelope envelope;
        memcpy(CMSG_DATA(&envelope.header), &descriptor, sizeof descriptor);
        CHECK(sendmsg(socket_, &envelope.message, 0) == 1);
    }

    int receive_file() {
        Envelope envelope;
        CHECK(recvmsg(socket_, &envelope.message, 0) == 1);
        return *(int*)CMSG_DATA(&envelope.header);
    }

    void finish() {
        int status;
        wait(&status);
        EQUAL(status, 0);
    }

  private:
    struct Envelope {
        char byte = 0;
        iovec body = {&byte, 1};
        msghdr message = {nullptr, 0, &body, 1, &header, CMSG_SPACE(sizeof(int))};
        union {
            cmsghdr header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
            char room[CMSG_SPACE(sizeof(int))];
        };
    };

    int socket_;
};

constexpr unsigned LAZY = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
constexpr unsigned SHAREABLE = CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING;

TEST_BEFORE_INIT(both_see_the_same_memory) {
    Partner child([](Partner& parent) {
        for (size_t bytes : {size_t(8), 4 * MEBIBYTE}) {
            auto handle = parent.receive<CUipcMemHandle>();
            CUdeviceptr memory = GET(CUdeviceptr, cuIpcOpenMemHandle(&out, handle, LAZY));
            EQUAL(GET(CUdeviceptr, cuIpcOpenMemHandle(&out, handle, LAZY)), memory);
            OK(cuIpcCloseMemHandle(memory));
            OK(append(memory + bytes - 4, 2));
            OK(cuCtxSynchronize());
            REFUSED(INVALID_VALUE, cuIpcOpenMemHandle(&memory, handle, BAD_FLAGS));
            OK(cuIpcCloseMemHandle(memory));
            REFUSED(INVALID_VALUE, cuIpcCloseMemHandle(memory));
            parent.send(true);
        }
    });
    CUdeviceptr neighbour = new_number(5);
    for (size_t bytes : {size_t(8), 4 * MEBIBYTE}) {
        CUdeviceptr memory = upload(Ints(bytes / 4, 4));
        child.send(GET(CUipcMemHandle, cuIpcGetMemHandle(&out, memory)));
        child.receive<bool>();
        EQUAL(download(memory + bytes - 8, 2), (Ints{4, 42}));
        OK(cuMemFree(memory));
    }
    EQUAL(number_at(neighbour), 5);
    child.finish();
}

TEST_BEFORE_INIT(neighbours_are_shared_and_freed_apart) {
    Partner child([](Partner& parent) {
        auto handle = parent.receive<CUipcMemHandle>();
        OK(append(GET(CUdeviceptr, cuIpcOpenMemHandle(&out, handle, LAZY)), 7));
        OK(cuCtxSynchronize());
    });
    CUdeviceptr first = new_number(1), second = new_number(2), third = new_number(3);
    GET(CUipcMemHandle, cuIpcGetMemHandle(&out, first));
    auto handle = GET(CUipcMemHandle, cuIpcGetMemHandle(&out, second));
    OK(cuMemFree(first));
    child.send(handle);
    child.finish();
    EQUAL(number_at(second), 27);
    OK(cuMemFree(second));
    EQUAL(number_at(third), 3);
}

TEST(an_export_waits_for_no_work) {
    NEEDS(attribute(CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED));
    CUdeviceptr small = new_number(4), large = allocate(4 * MEBIBYTE);
    warm_up();
    Gate gate(nullptr);
    OK(append(small, 2));
    for (CUdeviceptr memory : {small, large}) GET(CUipcMemHandle, cuIpcGetMemHandle(&out, memory));
    gate.open();
    EQUAL(number_at(small), 42);
}

TEST(an_export_loses_no_write) {
    NEEDS(attribute(CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED));
    constexpr int BLOCKS = 200, THREADS = 256, LAUNCHES = 8;
    for (size_t bytes = 512; bytes <= 16 * MEBIBYTE; bytes *= 8) {
        CUdeviceptr exported = allocate(bytes), neighbour = allocate(bytes);
        for (CUdeviceptr memory : {exported, neighbour}) OK(cuMemsetD32(memory, 1, bytes / 4));
        OK(cuCtxSynchronize());
        for (int i = 0; i < LAUNCHES; i++) {
            for (CUdeviceptr total : {exported, neighbour}) OK(launch(kernel("count_threads"), {BLOCKS, THREADS}, nullptr, total));
        }
        GET(CUipcMemHandle, cuIpcGetMemHandle(&out, exported));
        for (CUdeviceptr total : {exported, neighbour}) EQUAL(download(total, 2), (Ints{1 + LAUNCHES * BLOCKS * THREADS, 1}));
    }
}

// The machine's other programs take and free memory too, so it gets a few tries.
TEST_BEFORE_INIT(free_memory_counts_the_other) {
    constexpr size_t BYTES = 512 * MEBIBYTE;
    Partner child([](Partner& parent) {
        while (parent.receive<bool>()) {
            CUdeviceptr memory = allocate(BYTES);
            OK(cuMemsetD8(memory, 1, BYTES));
            OK(cuCtxSynchronize());
            parent.send(true);
            parent.receive<bool>();
            OK(cuMemFree(memory));
            parent.send(true);
        }
    });
    auto free_bytes = [] {
        size_t total;
        return GET(size_t, cuMemGetInfo(&out, &total));
    };
    bool has_fallen = false;
    for (int tries = 0; tries < 5 && !has_fallen; tries++) {
        size_t before = free_bytes();
        child.send(true);
        child.receive<bool>();
        has_fallen = free_bytes() + BYTES * 3 / 4 < before;
        child.send(true);
        child.receive<bool>();
    }
    CHECK(has_fallen);
    child.send(false);
    child.finish();
}

TEST_BEFORE_INIT(one_waits_for_the_others_event) {
    Partner child([](Partner& parent) {
        auto handle = parent.receive<CUipcEventHandle>();
        CUevent event = GET(CUevent, cuIpcOpenEventHandle(&out, handle));
        RETURNS(CUDA_ERROR_NOT_READY, cuEventQuery(event));
        OK(cuStreamWaitEvent(nullptr, event, 0));
        RETURNS(CUDA_ERROR_NOT_READY, cuStreamQuery(nullptr));
        parent.send(true);
        OK(cuStreamSynchronize(nullptr));
        OK(cuEventQuery(event));
        OK(cuEventDestroy(event));
    });
    CUevent event = new_event(SHAREABLE);
    auto handle = GET(CUipcEventHandle, cuIpcGetEventHandle(&out, event));
    Gate gate(nullptr);
    OK(cuEventRecord(event, nullptr));
    child.send(handle);
    child.receive<bool>();
    gate.open();
    child.finish();
}

TEST_BEFORE_INIT(a_pool_is_shared_and_then_its_allocations) {
    constexpr CUmemAllocationHandleType FILE_HANDLE = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    Partner child([](Partner& parent) {
        long descriptor = parent.receive_file();
        auto pool = GET(CUmemoryPool, cuMemPoolImportFromShareableHandle(&out, (void*)descriptor, FILE_HANDLE, 0));
        auto exported = parent.receive<CUmemPoolPtrExportData>();
        CUdeviceptr number = GET(CUdeviceptr, cuMemPoolImportPointer(&out, pool, &exported)), none;
        OK(append(number, 2));
        OK(cuMemFreeAsync(number, nullptr));
        OK(cuCtxSynchronize());
        REFUSED(INVALID_VALUE, cuMemAllocFromPoolAsync(&none, 4, pool, nullptr));
    });
    CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED, FILE_HANDLE, on_device()};
    CUmemoryPool pool = GET(CUmemoryPool, cuMemPoolCreate(&out, &properties));
    child.send_file(GET(int, cuMemPoolExportToShareableHandle(&out, pool, FILE_HANDLE, 0)));
    CUdeviceptr number = GET(CUdeviceptr, cuMemAllocFromPoolAsync(&out, 4, pool, nullptr));
    OK(cuMemsetD32(number, 4, 1));
    OK(cuCtxSynchronize());
    child.send(GET(CUmemPoolPtrExportData, cuMemPoolExportPointer(&out, number)));
    child.finish();
    EQUAL(number_at(number), 42);

    int descriptor;
    CUmemPoolPtrExportData exported;
    CUmemoryPool usual = GET(CUmemoryPool, cuDeviceGetDefaultMemPool(&out, 0));
    REFUSED(INVALID_VALUE, cuMemPoolExportToShareableHandle(&descriptor, usual, FILE_HANDLE, 0));
    REFUSED(INVALID_VALUE, cuMemPoolExportPointer(&exported, allocate(4)));
}

TEST(only_some_things_are_shared_and_only_with_others) {
    NEEDS(attribute(CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED));
    CUdeviceptr memory = allocate(4), opened;
    EQUAL(GET(int, cuPointerGetAttribute(&out, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, memory)), 1);
    auto handle = GET(CUipcMemHandle, cuIpcGetMemHandle(&out, memory));
    REFUSED(INVALID_CONTEXT, cuIpcOpenMemHandle(&opened, handle, LAZY));
    REFUSED(INVALID_VALUE, cuIpcOpenMemHandle(&opened, CUipcMemHandle{}, LAZY));
    REFUSED(INVALID_VALUE, cuIpcCloseMemHandle(memory));
    REFUSED(INVALID_VALUE, cuIpcGetMemHandle(&handle, (CUdeviceptr)allocate_pinned(1)));
    REFUSED(INVALID_VALUE, cuIpcGetMemHandle(&handle, GET(CUdeviceptr, cuMemAllocManaged(&out, 4, CU_MEM_ATTACH_GLOBAL))));

    CUevent event = new_event(SHAREABLE);
    auto event_handle = GET(CUipcEventHandle, cuIpcGetEventHandle(&out, event));
    REFUSED(INVALID_CONTEXT, cuIpcOpenEventHandle(&event, event_handle));
    REFUSED(INVALID_HANDLE, cuIpcGetEventHandle(&event_handle, new_event()));
}
