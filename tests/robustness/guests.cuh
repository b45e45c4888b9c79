// What stays the host's own: its children, its descriptors and its signal handlers.

#include <setjmp.h>
#include <sys/prctl.h>

static volatile sig_atomic_t signals_seen;

// As the first process of a container, it would get any orphan too.
SCENARIO(the_compiler_is_no_child) {
    EXPECT(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    signal(SIGCHLD, [](int) { signals_seen = 1; });
    expect_cuda_works();
    EXPECT(waitpid(-1, nullptr, WNOHANG) == -1 && errno == ECHILD);
    outwait_compilers();
    EXPECT(waitpid(-1, nullptr, WNOHANG) == -1 && !signals_seen);
}

SCENARIO(a_daemon_reuses_every_descriptor) {
    constexpr int FIRST = 3, END = 64;
    constexpr size_t BYTES = 2 << 20;
    expect_cuda_works();
    Buffer<int> first(1), second(BYTES);
    cudaIpcMemHandle_t handle;
    CHECK(cudaIpcGetMemHandle(&handle, first));
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event, cudaEventInterprocess | cudaEventDisableTiming));
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, access.location};
    CUmemGenericAllocationHandle physical;
    EXPECT(!cuMemCreate(&physical, BYTES, &properties, 0));

    closefrom(FIRST);
    int log = fileno(tmpfile());
    for (int number = log + 1; number < END; number++) EXPECT(dup(log) == number);

    nothing<<<1, 1>>>();
    CHECK(cudaGetLastError());
    CHECK(cudaMemset(second, 1, BYTES));
    CHECK(cudaIpcGetMemHandle(&handle, second));
    CUdeviceptr mapped;
    EXPECT(!cuMemAddressReserve(&mapped, BYTES, 0, 0, 0) && !cuMemMap(mapped, BYTES, 0, physical, 0));
    EXPECT(!cuMemSetAccess(mapped, BYTES, &access, 1) && !cuMemsetD8(mapped, 1, BYTES));
    CHECK(cudaDeviceSynchronize());
    EXPECT(!cuMemUnmap(mapped, BYTES) && !cuMemRelease(physical));
    CHECK(cudaEventDestroy(event));
    outwait_compilers();
    for (int number = FIRST; number < END; number++) EXPECT(lseek(number, 0, SEEK_END) == 0);
}

__global__ void store_when_told(volatile int* flags, int* to) {
    flags[0] = 1;
    while (!flags[1]) {}
    *to = 1;
}

static struct sigaction found_by_reporter;
static sigjmp_buf before_the_fault;

static void install_chaining_reporter() {
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int number, siginfo_t* info, void* context) {
        signals_seen = signals_seen + 1;
        if (found_by_reporter.sa_flags & SA_SIGINFO) found_by_reporter.sa_sigaction(number, info, context);
        else found_by_reporter.sa_handler(number);
    };
    EXPECT(sigaction(SIGSEGV, &action, &found_by_reporter) == 0);
}

static void recover(int) { siglongjmp(before_the_fault, 1); }

static void fault_and_recover() {
    if (!sigsetjmp(before_the_fault, true)) *(volatile int*)8 = 1;
}

static void expect_kernel_to_fault() {
    store<<<8, 32>>>(nullptr, 16);
    EXPECT_STATUS(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    CHECK(cudaDeviceReset());
    cudaGetLastError();
}

SCENARIO(late_crash_reporters) {
    expect_kernel_to_fault();
    signal(SIGSEGV, recover);
    expect_kernel_to_fault();
    install_chaining_reporter();
    expect_kernel_to_fault();
    EXPECT(signals_seen == 0);
    fault_and_recover();
    EXPECT(signals_seen == 1);

    sigaction(SIGSEGV, &found_by_reporter, nullptr);
    expect_kernel_to_fault();
    fault_and_recover();
    EXPECT(signals_seen == 1);
}

SCENARIO(a_crash_reporter_during_a_kernel) {
    volatile int* flags;
    CHECK(cudaMallocHost((void**)&flags, 8));
    flags[0] = flags[1] = 0;
    store_when_told<<<1, 1>>>(flags, nullptr);
    while (!flags[0]) std::this_thread::yield();
    EXPECT(signal(SIGSEGV, recover) == SIG_DFL);
    install_chaining_reporter();
    EXPECT(found_by_reporter.sa_handler == recover);
    flags[1] = 1;
    EXPECT_STATUS(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    fault_and_recover();
    EXPECT(signals_seen == 1);
}
