// What the areas about graphs share.
#pragma once

#include "fixtures.h"

using Nodes = std::vector<CUgraphNode>;

inline CUgraph new_graph() { return GET(CUgraph, cuGraphCreate(&out, 0)); }

inline CUgraphExec instantiate(CUgraph graph, unsigned long long flags = 0) {
    return GET(CUgraphExec, cuGraphInstantiate(&out, graph, flags));
}

inline void run(CUgraphExec executable) {
    OK(cuGraphLaunch(executable, nullptr));
    OK(cuStreamSynchronize(nullptr));
}

inline void run(CUgraph graph) { run(instantiate(graph)); }

inline Nodes nodes_of(CUgraph graph) {
    size_t count = GET(size_t, cuGraphGetNodes(graph, nullptr, &out));
    Nodes nodes(count);
    if (count) OK(cuGraphGetNodes(graph, nodes.data(), &count));
    return nodes;
}

inline size_t edge_count(CUgraph graph) {
    return GET(size_t, cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &out));
}

inline CUgraphNodeType type_of(CUgraphNode node) {
    return GET(CUgraphNodeType, cuGraphNodeGetType(node, &out));
}

inline CUgraphNode add_empty(CUgraph graph, Nodes after = {}) {
    return GET(CUgraphNode, cuGraphAddEmptyNode(&out, graph, after.data(), after.size()));
}

// Describes a launch of `append_digit`.
struct Append : CUDA_KERNEL_NODE_PARAMS {
    CUdeviceptr number;
    int digit;
    void* list[2] = {&number, &digit};

    Append(CUdeviceptr number, int digit)
        : CUDA_KERNEL_NODE_PARAMS{kernel("append_digit"), 1, 1, 1, 1, 1, 1, 0, list},
          number(number),
          digit(digit) {}
};

inline CUgraphNode add_append(CUgraph graph, CUdeviceptr number, int digit, Nodes after = {}) {
    Append launch(number, digit);
    return GET(CUgraphNode, cuGraphAddKernelNode(&out, graph, after.data(), after.size(), &launch));
}

template <class... Arguments>
CUgraphNode add_launch(CUgraph graph, Nodes after, CUfunction function, Arguments... arguments) {
    void* list[] = {&arguments..., nullptr};
    CUDA_KERNEL_NODE_PARAMS launch = {function, 1, 1, 1, 1, 1, 1, 0, list};
    return GET(CUgraphNode, cuGraphAddKernelNode(&out, graph, after.data(), after.size(), &launch));
}

inline CUgraphNode add_child(CUgraph graph, CUgraph child, Nodes after = {}) {
    return GET(CUgraphNode, cuGraphAddChildGraphNode(&out, graph, after.data(), after.size(), child));
}

using Condition = CUgraphConditionalHandle;

inline Condition new_condition(CUgraph graph, unsigned value) {
    return GET(Condition, cuGraphConditionalHandleCreate(&out, graph, current_context(), value, CU_GRAPH_COND_ASSIGN_DEFAULT));
}

struct Conditional {
    CUgraphNodeParams description = {CU_GRAPH_NODE_TYPE_CONDITIONAL};
    CUgraphNode node;

    Conditional(Condition condition, CUgraphConditionalNodeType type, unsigned bodies) {
        description.conditional = {condition, type, bodies, nullptr, current_context()};
    }

    CUresult add_to(CUgraph graph, Nodes after = {}) {
        return cuGraphAddNode(&node, graph, after.data(), nullptr, after.size(), &description);
    }

    CUgraph body(int index) { return description.conditional.phGraph_out[index]; }
};

inline CUDA_MEMCPY3D copy_of_int(CUdeviceptr to, CUdeviceptr from) {
    CUDA_MEMCPY3D copy = {};
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = from;
    copy.dstDevice = to;
    copy.WidthInBytes = sizeof(int);
    copy.Height = copy.Depth = 1;
    return copy;
}

inline CUDA_MEMSET_NODE_PARAMS fill_of_int(CUdeviceptr to, unsigned value) {
    return {to, 0, value, sizeof(int), 1, 1};
}

inline CUstream capturing_stream(CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL) {
    kernel("append_digit");
    CUstream stream = new_stream();
    OK(cuStreamBeginCapture(stream, mode));
    return stream;
}

inline CUgraph end_capture(CUstream stream) {
    return GET(CUgraph, cuStreamEndCapture(stream, &out));
}

inline CUstreamCaptureStatus capture_status(CUstream stream) {
    return GET(CUstreamCaptureStatus, cuStreamIsCapturing(stream, &out));
}
