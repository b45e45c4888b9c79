// Work whose cost should grow no faster than its size. Each kind checks what it made.
//
// Usage: workloads NAME SIZE
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#define CHECK(condition) ((condition) || fail(#condition, __LINE__))
#define OK(call) CHECK((call) == CUDA_SUCCESS)
#define GET(Type, call) \
    [&] {               \
        Type out{};     \
        OK(call);       \
        return out;     \
    }()

using Nodes = std::vector<CUgraphNode>;

static bool fail(const char* condition, int line) {
    fprintf(stderr, "line %d: %s is false\n", line, condition);
    exit(1);
}

// The text once for each number, which takes the place of `#`.
static std::string repeat(const std::string& text, int times) {
    std::string all;
    for (int number = 0; number < times; number++) {
        for (char letter : text) letter == '#' ? all += std::to_string(number) : all += letter;
    }
    return all;
}

// A kernel that changes `%value`, which is a word for each of its threads.
struct Kernel : CUDA_KERNEL_NODE_PARAMS {
    CUdeviceptr words = GET(CUdeviceptr, cuMemAlloc(&out, 4 * 32));
    void* list[1] = {&words};

    explicit Kernel(std::string body = "add.u32 %value, %value, 1;", std::string functions = "") {
        std::string ptx = ".version 8.0\n.target sm_75\n.address_size 64\n" + functions + R"(
            .visible .entry run(.param .u64 words) {
            .reg .b32 %value, %thread, %count;
            .reg .b64 %own, %target;
            .reg .pred %more;
            ld.param.u64 %own, [words];
            mov.u32 %thread, %tid.x;
            mad.wide.u32 %own, %thread, 4, %own;
            ld.global.u32 %value, [%own];)" + body + "st.global.u32 [%own], %value; }";
        CUmodule module = GET(CUmodule, cuModuleLoadData(&out, ptx.c_str()));
        CUfunction function = GET(CUfunction, cuModuleGetFunction(&out, module, "run"));
        static_cast<CUDA_KERNEL_NODE_PARAMS&>(*this) = {function, 1, 1, 1, 32, 1, 1, 0, list};
        OK(cuMemsetD32(words, 0, 32));
    }

    void launch(CUstream stream = nullptr) { OK(cuLaunchKernel(func, 1, 1, 1, 32, 1, 1, 0, stream, list, nullptr)); }

    unsigned value_of(int thread) {
        OK(cuCtxSynchronize());
        return GET(unsigned, cuMemcpyDtoH(&out, words + 4 * thread, 4));
    }
};

static void divergent_loops(int size) {
    Kernel kernel(repeat(R"(
        add.u32 %count, %value, %thread;
        and.b32 %count, %count, 3;
        AGAIN#: mad.lo.u32 %value, %value, 33, %thread;
        shr.u32 %thread, %value, 7;
        xor.b32 %value, %value, #;
        setp.ne.u32 %more, %count, 0;
        sub.u32 %count, %count, 1;
        @%more bra AGAIN#;)", size));
    kernel.launch();
    unsigned value = 0, thread = 5;
    for (int loop = 0; loop < size; loop++) {
        for (int count = (value + thread) & 3; count >= 0; count--) {
            value = value * 33 + thread;
            thread = value >> 7;
            value ^= loop;
        }
    }
    CHECK(kernel.value_of(5) == value);
}

// As in the C library and OpenMP runtime that GCC links: any function may call any other.
static void indirect_calls(int size) {
    std::string head = ".func (.param .u32 result) f#(.param .u32 argument)";
    std::string call = R"(
        shr.u32 %count, %value, 2;
        rem.u32 %count, %count, )" + std::to_string(size) + R"(;
        mov.u64 %target, table;
        mad.wide.u32 %target, %count, 8, %target;
        ld.global.u64 %target, [%target];
        {
        .param .u32 in;
        .param .u32 out;
        st.param.u32 [in], %value;
        any: .callprototype (.param .u32 _) _ (.param .u32 _);
        call (out), %target, (in), any;
        ld.param.u32 %value, [out];
        })";
    std::string table = ".global .u64 table[] = {" + repeat("f#, ", size) + "f0};\n";
    std::string functions = repeat(head + R"( {
        .reg .b32 %value, %count;
        .reg .b64 %target;
        .reg .pred %last;
        ld.param.u32 %value, [argument];
        and.b32 %count, %value, 3;
        setp.eq.u32 %last, %count, 0;
        @%last bra END;
        mad.lo.u32 %value, %value, 5, -1;)" + call + R"(
        END: add.u32 %value, %value, #;
        st.param.u32 [result], %value;
        ret; })", size);
    Kernel kernel("mov.u32 %value, %thread;" + call, repeat(head + ";\n", size) + table + functions);
    kernel.launch();
    unsigned value = 7, sum = 0;
    for (; sum += (value >> 2) % size, value & 3;) value = value * 5 - 1;
    CHECK(kernel.value_of(7) == value + sum);
}

static CUgraph new_graph() { return GET(CUgraph, cuGraphCreate(&out, 0)); }

static Nodes add_chain(CUgraph graph, const Kernel& kernel, int size) {
    Nodes nodes(size);
    for (auto& node : nodes) OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
    OK(cuGraphAddDependencies(graph, &nodes[0], &nodes[1], nullptr, size - 1));
    return nodes;
}

static void graph_updates(int size) {
    Kernel first, second;
    CUgraph graph = new_graph();
    Nodes nodes = add_chain(graph, first, size);
    CUgraphExec executable = GET(CUgraphExec, cuGraphInstantiate(&out, graph, 0));
    CUgraph clone = GET(CUgraph, cuGraphClone(&out, graph));
    for (CUgraphNode node : nodes) {
        OK(cuGraphExecKernelNodeSetParams(executable, node, &second));
        OK(cuGraphKernelNodeSetParams(GET(CUgraphNode, cuGraphNodeFindInClone(&out, node, clone)), &first));
    }
    OK(cuGraphLaunch(executable, nullptr));
    GET(CUgraphExecUpdateResultInfo, cuGraphExecUpdate(executable, clone, &out));
    OK(cuGraphLaunch(executable, nullptr));
    CHECK(first.value_of(0) == unsigned(size) && second.value_of(0) == unsigned(size));
}

static void graph_queries(int size) {
    CUgraph graph = new_graph();
    Nodes nodes = add_chain(graph, Kernel(), size);
    for (int at = 1; at < size; at++) {
        CHECK(GET(size_t, cuGraphNodeGetDependencies(nodes[at], nullptr, nullptr, &out)) == 1);
        CHECK(GET(size_t, cuGraphNodeGetDependentNodes(nodes[at - 1], nullptr, nullptr, &out)) == 1);
        OK(cuGraphRemoveDependencies(graph, &nodes[at - 1], &nodes[at], nullptr, 1));
        CHECK(GET(size_t, cuGraphGetRootNodes(graph, nullptr, &out)) == 2);
        OK(cuGraphDestroyNode(nodes[at - 1]));
        CHECK(GET(size_t, cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &out)) == size_t(size - at - 1));
    }
}

// Allocations of many sizes. Half are freed at once, and the others at the end.
static void captured_allocations(int size) {
    Kernel kernel;
    CUstream stream = GET(CUstream, cuStreamCreate(&out, 0));
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    std::vector<CUdeviceptr> kept;
    for (int round = 0; round < size; round++) {
        CUdeviceptr memory = GET(CUdeviceptr, cuMemAllocAsync(&out, 256 << rand() % 6, stream));
        kernel.launch(stream);
        round % 2 ? kept.push_back(memory) : void(OK(cuMemFreeAsync(memory, stream)));
    }
    for (CUdeviceptr memory : kept) OK(cuMemFreeAsync(memory, stream));
    CUgraph graph = GET(CUgraph, cuStreamEndCapture(stream, &out));
    OK(cuGraphLaunch(GET(CUgraphExec, cuGraphInstantiate(&out, graph, 0)), stream));
    CHECK(kernel.value_of(0) == unsigned(size));
}

// Every other one still has work to do when it is destroyed.
static void destroyed_streams(int size) {
    auto flag = static_cast<volatile int*>(GET(void*, cuMemHostAlloc(&out, 4, CU_MEMHOSTALLOC_DEVICEMAP)));
    *flag = 0;
    std::vector<CUstream> streams(size);
    for (CUstream& stream : streams) OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUevent opened = GET(CUevent, cuEventCreate(&out, CU_EVENT_DISABLE_TIMING));
    OK(cuStreamWaitValue32(streams[0], CUdeviceptr(flag), 1, CU_STREAM_WAIT_VALUE_EQ));
    OK(cuEventRecord(opened, streams[0]));
    for (int at = 0; at < size; at += 2) OK(cuStreamWaitEvent(streams[at], opened, 0));
    for (CUstream stream : streams) OK(cuStreamDestroy(stream));
    *flag = 1;
    OK(cuCtxSynchronize());
    OK(cuEventQuery(opened));
}

static void launches(int size) {
    Kernel kernel;
    for (int launch = 0; launch < size; launch++) kernel.launch();
    CHECK(kernel.value_of(0) == unsigned(size));
}

int main(int count, char** arguments) {
    const std::map<std::string, void (*)(int)> workloads = {
        {"divergent_loops", divergent_loops},
        {"indirect_calls", indirect_calls},
        {"graph_updates", graph_updates},
        {"graph_queries", graph_queries},
        {"captured_allocations", captured_allocations},
        {"destroyed_streams", destroyed_streams},
        {"profiled_launches", launches},
    };
    CHECK(count == 3 && workloads.count(arguments[1]));
    OK(cuInit(0));
    OK(cuCtxSetCurrent(GET(CUcontext, cuDevicePrimaryCtxRetain(&out, 0))));
    workloads.at(arguments[1])(atoi(arguments[2]));
}
