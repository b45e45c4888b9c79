// What programs do around their calls of cuBLAS.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../robustness/scenario.cuh"

static const float ONE = 1, ZERO = 0;

static cublasHandle_t new_handle() {
    cublasHandle_t handle;
    CHECK(cublasCreate(&handle));
    return handle;
}

static cublasStatus_t squared(cublasHandle_t handle, int n, const float* a, float* result) {
    return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &ONE, a, n, a, n, &ZERO, result, n);
}

// Factors a matrix of ones, whose first column has the length sqrt(n).
static void* factor_each_size(void*) {
    cublasHandle_t handle = new_handle();
    for (int n : {4, 9, 16, 64}) {
        Buffer<cuDoubleComplex> a(std::vector<cuDoubleComplex>(n * n, {1, 0})), taus(n);
        Buffer<cuDoubleComplex*> lists(std::vector<cuDoubleComplex*>{a, taus});
        int info;
        CHECK(cublasZgeqrfBatched(handle, n, n, lists, n, lists + 1, &info, 1));
        EXPECT(fabs(a.read()[0].x + sqrt(n)) < 1e-12);
    }
    return nullptr;
}

SCENARIO(a_thread_with_a_small_stack) {
    // A GPU's compiler has its own needs.
    factor_each_size(nullptr);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    EXPECT(pthread_attr_setstacksize(&attributes, 64 << 10) == 0);
    EXPECT(pthread_create(&thread, &attributes, factor_each_size, nullptr) == 0);
    pthread_join(thread, nullptr);
}

SCENARIO(a_child_of_fork_is_refused) {
    cublasHandle_t handle = new_handle();
    Buffer<float> a(std::vector<float>(16, 1)), result(16);
    CHECK(squared(handle, 4, a, result));
    CHECK(cudaDeviceSynchronize());
    if (fork() == 0) {
        EXPECT_STATUS(squared(handle, 4, a, result), CUBLAS_STATUS_NOT_INITIALIZED);
        EXPECT_STATUS(cublasCreate(&handle), CUBLAS_STATUS_NOT_INITIALIZED);
        _exit(0);
    }
    int status;
    EXPECT(wait(&status) > 0 && status == 0);
    EXPECT_EQUAL(result.read(), std::vector<float>(16, 4));
}

SCENARIO(destroying_a_handle_waits_for_the_device) {
    cublasHandle_t handle = new_handle();
    cublasLtHandle_t other;
    cudaStream_t stream;
    float* numbers;
    CHECK(cublasLtCreate(&other));
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cublasSetStream(handle, stream));
    CHECK(cudaMallocHost(&numbers, 3 * sizeof(float)));
    numbers[0] = 3;
    for (int round : {0, 1}) {
        numbers[round + 1] = 0;
        CHECK(cudaLaunchHostFunc(stream, [](void*) { usleep(200000); }, nullptr));
        CHECK(squared(handle, 1, numbers + round, numbers + round + 1));
        CHECK(round == 0 ? cublasLtDestroy(other) : cublasDestroy(handle));
        EXPECT(numbers[round + 1] == (round == 0 ? 9 : 81));
    }
}

SCENARIO(destroying_a_handle_spoils_no_capture) {
    cublasHandle_t handle = new_handle();
    Buffer<float> a(std::vector<float>(16, 1)), result(16);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cublasSetStream(handle, cudaStreamPerThread));
    CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    CHECK(squared(handle, 4, a, result));
    CHECK(cublasDestroy(handle));
    CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphLaunch(executable, cudaStreamPerThread));
    EXPECT_EQUAL(result.read(), std::vector<float>(16, 4));
}

// Each of its three calls takes other kernels or other scratch on a GPU than on the CPU.
static void three_calls(float scale) {
    cublasHandle_t handle = new_handle();
    Buffer<float> a(std::vector<float>{4, 2, 2, 3});
    Buffer<float*> list(std::vector<float*>{a});
    Buffer<int> info(1);
    CHECK(cublasSgetrfBatched(handle, 2, list, 2, nullptr, info, 1));
    Buffer<float> result(4);
    CHECK(squared(handle, 2, a, result));
    CHECK(cublasSgemv(handle, CUBLAS_OP_N, 2, 2, &scale, a, 2, a, 1, &ZERO, result, 1));
    CHECK(cublasDestroy(handle));
}

SCENARIO(calls_that_agree) { three_calls(1); }

SCENARIO(calls_that_differ) {
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    three_calls(strstr(device.name, "CPU") ? 1 : 2);
}
