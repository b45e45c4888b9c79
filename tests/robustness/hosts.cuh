// Host programs as they are: with threads, children, destructors and modes of their own.

#include <cuda.h>
#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <filesystem>
#include <fstream>
#include <thread>

__global__ void spin(volatile int* flag) {
    while (!*flag) {}
}

__global__ void square_once(int* value) {
    if (threadIdx.z == 0) *value *= *value;
}

__global__ void meet(unsigned* arrived, unsigned all) {
    atomicAdd(arrived, 1);
    while (*(volatile unsigned*)arrived < all) {}
}

__global__ void round_and_underflow(const float* in, float* out) {
    out[0] = in[0] + in[1];
    out[1] = in[2] * in[2];
    out[2] = in[3] + in[3];
    out[3] = in[0] / in[4];
}

template <class Body>
static void on_threads(int count, Body body) {
    std::vector<std::thread> threads;
    for (int i = 0; i < count; i++) threads.emplace_back(body);
    for (std::thread& thread : threads) thread.join();
}

SCENARIO(threads_on_one_context) {
    on_threads(32, [] {
        for (int round = 0; round < 20; round++) expect_cuda_works();
    });
}

SCENARIO(threads_on_their_own_contexts) {
    on_threads(32, [] {
        CHECK(cuInit(0));
        for (int round = 0; round < 5; round++) {
            CUcontext context;
            CHECK(cuCtxCreate(&context, nullptr, 0, 0));
            expect_cuda_works();
            CHECK(cuCtxDestroy(context));
        }
    });
}

// Each thread's kernel ends only when those of all 64 have started.
SCENARIO(threads_launch_and_wait_side_by_side) {
    Buffer<unsigned> arrived(std::vector<unsigned>{0});
    on_threads(64, [&] {
        meet<<<1, 1, 0, cudaStreamPerThread>>>(arrived, 64);
        CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    });
    EXPECT(arrived.read()[0] == 64);
}

static void in_child(void (*body)()) {
    pid_t child = fork();
    if (child == 0) {
        body();
        exit(0);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

SCENARIO(fork_before_init) {
    int version;
    CHECK(cuDriverGetVersion(&version));
    in_child(expect_cuda_works);
    expect_cuda_works();
}

// As with NVIDIA's driver, the child gets errors, and the parent goes on.
SCENARIO(fork_after_init) {
    expect_cuda_works();
    int* flag;
    CHECK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    spin<<<1, 1>>>(flag);
    in_child([] {
        void* memory;
        EXPECT_STATUS(cudaMalloc(&memory, 1), cudaErrorInitializationError);
        EXPECT_STATUS(cudaDeviceSynchronize(), cudaErrorInitializationError);
    });
    EXPECT(system("true") == 0);
    *flag = 1;
    expect_cuda_works();
}

SCENARIO(exit_with_work_in_flight) {
    int* zeros;
    CHECK(cudaMalloc(&zeros, 1 << 24));
    CHECK(cudaMemset(zeros, 0, 1 << 24));
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int i = 0; i < 500; i++) square<<<1 << 14, 256, 0, stream>>>(zeros);
    spin<<<4, 32>>>(zeros);
    CHECK(cudaGetLastError());
}

// It is made before the runtime starts, and so is destroyed late.
static struct LastUser {
    CUcontext context = nullptr;
    CUdeviceptr memory = 0;
    ~LastUser() {
        if (!context) return;
        int value = 0;
        CHECK(cuCtxSetCurrent(context));
        CHECK(cuMemsetD32(memory, 7, 1));
        CHECK(cuMemcpyDtoH(&value, memory, sizeof value));
        CHECK(cuMemFree(memory));
        CHECK(cuCtxDestroy(context));
        printf("%d\n", value);
    }
} last_user;

SCENARIO(static_destructors) {
    expect_cuda_works();
    static struct EarlierUser {
        ~EarlierUser() { expect_cuda_works(); }
    } earlier_user;
    CHECK(cuCtxCreate(&last_user.context, nullptr, 0, 0));
    CHECK(cuMemAlloc(&last_user.memory, 4));
    CHECK(cuCtxPopCurrent(nullptr));
}

// The modes are set before the library starts any thread.
SCENARIO(floating_point_modes) {
    const unsigned flush_to_zero = 0x8040, raised = 0x3f;
    std::vector<uint32_t> in = {0x3f800000, 0x30800000, 0x1c800000, 0x00000001, 0};
    fesetround(FE_UPWARD);
    _mm_setcsr(_mm_getcsr() | flush_to_zero);
    feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
    unsigned modes = _mm_getcsr() & ~raised;
    Buffer<uint32_t> inputs(in), outputs(4);
    round_and_underflow<<<1, 1>>>((float*)(uint32_t*)inputs, (float*)(uint32_t*)outputs);
    // 1 + 2^-30, 2^-70 squared, twice the least subnormal, and 1 / 0.
    EXPECT(outputs.read() == std::vector<uint32_t>({0x3f800000, 0x200, 2, 0x7f800000}));
    EXPECT((_mm_getcsr() & ~raised) == modes && fegetround() == FE_UPWARD);
}

// Loads a kernel that stores one float, and gives the bits of that.
static uint32_t evaluate(const std::string& expression) {
    std::string ptx = ".version 8.0\n.target sm_75\n.address_size 64\n"
                      ".entry kernel(.param .u64 out) { .reg .b64 %out; .reg .f32 %value;"
                      "ld.param.u64 %out, [out]; mov.f32 %value, " + expression + ";"
                      "st.global.f32 [%out], %value; }";
    Buffer<uint32_t> result(1);
    uint32_t* out = result;
    void* arguments[] = {&out};
    CUmodule module;
    CUfunction kernel;
    CHECK(cuModuleLoadData(&module, ptx.c_str()));
    CHECK(cuModuleGetFunction(&kernel, module, "kernel"));
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    return result.read()[0];
}

// A wrongly rounded constant would stay in the cache for other programs.
SCENARIO(rounding_mode_and_constants) {
    fesetround(FE_UPWARD);
    EXPECT(evaluate("0.7") == 0x3f333333);
}

SCENARIO(a_thread_with_a_small_stack) {
    expect_cuda_works();
    auto body = [](void*) -> void* {
        EXPECT(evaluate(std::string(100, '(') + "1.0" + std::string(100, ')')) == 0x3f800000);
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    EXPECT(pthread_attr_setstacksize(&attributes, 64 << 10) == 0);
    EXPECT(pthread_create(&thread, &attributes, body, nullptr) == 0);
    pthread_join(thread, nullptr);
}

SCENARIO(ignored_sigchld) {
    signal(SIGCHLD, SIG_IGN);
    expect_cuda_works();
}

static void replace_compiler(const std::string& script) {
    const char* path = getenv("COMPILER_PATH");
    unlink(path);
    std::ofstream(path) << "#!/bin/sh\n" << script << "\n";
    EXPECT(chmod(path, 0700) == 0);
}

static void outwait_compilers() {
    for (bool is_running = true; is_running; usleep(50000)) {
        is_running = false;
        for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
            is_running |= std::ifstream(thread.path() / "children").peek() != EOF;
        }
    }
}

// The compiler is missing, crashes, is killed and hangs, and then the real one is put in its place.
SCENARIO(failing_compilers) {
    auto expect_launch_fails = [](cudaError_t code) {
        nothing<<<1, 1>>>();
        EXPECT_STATUS(cudaGetLastError(), code);
        CHECK(cudaDeviceSynchronize());
    };
    expect_launch_fails(cudaErrorJitCompilerNotFound);
    replace_compiler("ulimit -c 0; kill -SEGV $$");
    expect_launch_fails(cudaErrorUnknown);
    for (const char* script : {"kill -KILL $$", "exec sleep 600"}) {
        replace_compiler(script);
        expect_launch_fails(cudaErrorLaunchOutOfResources);
    }
    replace_compiler("exec \"$REAL_COMPILER\"");
    nothing<<<1, 1>>>();
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

SCENARIO(loaded_kernels) {
    replace_compiler("exec \"$REAL_COMPILER\"");
    CUfunction function;
    CUfunctionLoadingState state;
    CHECK(cudaGetFuncBySymbol(&function, (void*)square_once));
    EXPECT(!cuFuncIsLoaded(&state, function) && state == CU_FUNCTION_LOADING_STATE_UNLOADED);
    EXPECT(!cuFuncLoad(function));
    EXPECT(!cuFuncIsLoaded(&state, function) && state == CU_FUNCTION_LOADING_STATE_LOADED);
    replace_compiler("exit 1");
    outwait_compilers();
    Buffer<int> value(std::vector<int>{2});
    for (dim3 block : {dim3(1), dim3(1, 1, 2), dim3(1), dim3(1)}) {
        square_once<<<1, block>>>(value);
        CHECK(cudaGetLastError());
    }
    EXPECT_EQUAL(value.read(), std::vector<int>{65536});
}

// The second compiler stands still for as long as this thread holds a pipe open.
SCENARIO(launch_during_a_compile) {
    replace_compiler("exec \"$REAL_COMPILER\"");
    expect_cuda_works();
    outwait_compilers();
    std::string gate = getenv("COMPILER_PATH") + std::string(".gate");
    EXPECT(mkfifo(gate.c_str(), 0600) == 0);
    replace_compiler("cat \"$0.gate\"; exec \"$REAL_COMPILER\"");
    std::thread other([] {
        nothing<<<1, 1>>>();
        CHECK(cudaGetLastError());
    });
    std::ofstream held(gate);
    expect_cuda_works();
    held.close();
    other.join();
}

SCENARIO(closed_standard_streams) {
    for (int stream = 0; stream < 3; stream++) close(stream);
    expect_cuda_works();
}

// Holds the write end of a pipe while a kernel is compiled, as a host that talks to a child does.
SCENARIO(pipe_reaches_its_end) {
    int ends[2];
    EXPECT(pipe2(ends, O_NONBLOCK) == 0);
    expect_cuda_works();
    close(ends[1]);
    char byte;
    EXPECT(read(ends[0], &byte, 1) == 0);
}

SCENARIO(out_of_memory) {
    void* memory;
    EXPECT_STATUS(cudaMalloc(&memory, 1ull << 50), cudaErrorMemoryAllocation);
    EXPECT_STATUS(cudaMalloc(&memory, ~0ull), cudaErrorMemoryAllocation);
    EXPECT_STATUS(cudaMallocManaged(&memory, 1ull << 50), cudaErrorMemoryAllocation);
    EXPECT_STATUS(cudaMallocHost(&memory, 1ull << 50), cudaErrorMemoryAllocation);
    std::vector<void*> all;
    while (cudaMalloc(&memory, 64 << 20) == cudaSuccess) all.push_back(memory);
    EXPECT_STATUS(cudaGetLastError(), cudaErrorMemoryAllocation);
    for (void* each : all) CHECK(cudaFree(each));
    expect_cuda_works();
}
