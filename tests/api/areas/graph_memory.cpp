// Memory that graphs allocate and free.
#include "../support/graphs.h"

#define ASK(what) GET(cuuint64_t, cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_##what, &out))

struct Allocation : CUDA_MEM_ALLOC_NODE_PARAMS {
    CUgraphNode node;

    Allocation(CUgraph graph, size_t bytes, Nodes after = {})
        : CUDA_MEM_ALLOC_NODE_PARAMS{{CU_MEM_ALLOCATION_TYPE_PINNED, {}, on_device()}, nullptr, 0, bytes} {
        OK(cuGraphAddMemAllocNode(&node, graph, after.data(), after.size(), this));
    }
};

static CUgraphNode add_free(CUgraph graph, CUdeviceptr memory, Nodes after = {}) {
    return GET(CUgraphNode, cuGraphAddMemFreeNode(&out, graph, after.data(), after.size(), memory));
}

TEST(captured_scratch_memory_serves_every_launch) {
    CUdeviceptr result = new_number();
    CUstream stream = capturing_stream();
    CUdeviceptr scratch = GET(CUdeviceptr, cuMemAllocAsync(&out, 4, stream));
    OK(cuMemcpyDtoDAsync(scratch, result, 4, stream));
    OK(append(scratch, 7, stream));
    OK(cuMemcpyDtoDAsync(result, scratch, 4, stream));
    OK(cuMemFreeAsync(scratch, stream));
    CUgraph graph = end_capture(stream);
    Nodes nodes = nodes_of(graph);
    auto read_back = GET(CUDA_MEM_ALLOC_NODE_PARAMS, cuGraphMemAllocNodeGetParams(nodes.front(), &out));
    CHECK(read_back.dptr == scratch && read_back.bytesize == 4);
    EQUAL(GET(CUdeviceptr, cuGraphMemFreeNodeGetParams(nodes.back(), &out)), scratch);

    CUgraphExec executable = instantiate(graph);
    OK(cuGraphDestroy(graph));
    run(executable);
    run(executable);
    EQUAL(number_at(result), 77);
}

TEST(memory_that_is_left_allocated_must_be_freed_before_the_next_launch) {
    CUgraph graph = new_graph(), freeing = new_graph();
    Allocation memory(graph, 4);
    CUgraphExec executable = instantiate(graph);
    run(executable);
    OK(cuMemsetD32(memory.dptr, 5, 1));
    EQUAL(number_at(memory.dptr), 5);
    REFUSED(INVALID_VALUE, cuGraphLaunch(executable, nullptr));
    OK(cuMemFree(memory.dptr));
    run(executable);
    OK(cuMemFreeAsync(memory.dptr, nullptr));
    run(executable);
    add_free(freeing, memory.dptr);
    run(freeing);
    run(executable);

    CUgraph automatic = new_graph();
    Allocation(automatic, 4);
    executable = instantiate(automatic, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    run(executable);
    run(executable);
}

TEST(an_allocation_after_a_free_takes_its_place) {
    CUgraph graph = new_graph();
    Allocation first(graph, 8 * MEBIBYTE);
    CUgraphNode freed = add_free(graph, first.dptr, {first.node});
    Allocation unordered(graph, 8 * MEBIBYTE), second(graph, 8 * MEBIBYTE, {add_empty(graph, {freed})});
    CHECK(unordered.dptr != first.dptr);
    EQUAL(second.dptr, first.dptr);
    CHECK(Allocation(graph, 8 * MEBIBYTE, {freed}).dptr != first.dptr);
    run(graph);
    OK(cuMemFree(second.dptr));
}

TEST(a_captured_loop_needs_the_memory_of_one_round) {
    CUdeviceptr result = new_number(), first = 0;
    CUstream stream = capturing_stream();
    for (int round = 1; round <= 3; round++) {
        CUdeviceptr scratch = GET(CUdeviceptr, cuMemAllocAsync(&out, 8 * MEBIBYTE, stream));
        if (!first) first = scratch;
        EQUAL(scratch, first);
        OK(cuMemcpyDtoDAsync(scratch, result, 4, stream));
        OK(append(scratch, round, stream));
        OK(cuMemcpyDtoDAsync(result, scratch, 4, stream));
        OK(cuMemFreeAsync(scratch, stream));
    }
    run(end_capture(stream));
    EQUAL(number_at(result), 123);
}

// Passes a number through the end of new memory, where a digit is appended to it.
static void append_in_scratch(CUdeviceptr number, int digit, size_t bytes, CUstream stream) {
    CUdeviceptr scratch = GET(CUdeviceptr, cuMemAllocAsync(&out, bytes, stream)), last = scratch + bytes - 4;
    OK(cuMemcpyDtoDAsync(last, number, 4, stream));
    OK(append(last, digit, stream));
    OK(cuMemcpyDtoDAsync(number, last, 4, stream));
    OK(cuMemFreeAsync(scratch, stream));
}

TEST(a_graph_reuses_what_it_freed_for_any_size) {
    CUdeviceptr number = new_number();
    CUstream stream = capturing_stream();
    for (int digit : {4, 5, 6, 1, 7, 2, 8}) append_in_scratch(number, digit, digit * 32 * MEBIBYTE, stream);
    run(end_capture(stream));
    EQUAL(number_at(number), 4561728);
    if (is_anywarp()) EQUAL(ASK(RESERVED_MEM_HIGH), 256 * MEBIBYTE);
}

TEST(a_node_can_name_memory_whose_addresses_a_later_one_has) {
    NEEDS(is_anywarp());
    CUgraph graph = new_graph();
    Allocation large(graph, 8192);
    CUgraphNode freed = add_free(graph, large.dptr, {large.node});
    Allocation small(graph, 4, {freed});
    CUDA_MEMSET_NODE_PARAMS fill = {large.dptr, 0, 7, 4, 2048, 1};
    CUDA_MEMCPY3D copy = copy_of_int(new_number(), large.dptr + 8188);
    CUgraphNode use = GET(CUgraphNode, cuGraphAddMemsetNode(&out, graph, &large.node, 1, &fill, current_context()));
    use = GET(CUgraphNode, cuGraphAddMemcpyNode(&out, graph, &use, 1, &copy, current_context()));
    OK(cuGraphAddDependencies(graph, &use, &freed, nullptr, 1));
    run(graph);
    EQUAL(number_at(copy.dstDevice), 7);
    OK(cuMemFree(small.dptr));
}

TEST(graphs_in_one_stream_share_their_memory) {
    CUdeviceptr number = new_number();
    std::vector<CUgraphExec> executables;
    for (int digit = 1; digit <= 4; digit++) {
        CUstream stream = capturing_stream();
        append_in_scratch(number, digit, 128 * MEBIBYTE, stream);
        executables.push_back(instantiate(end_capture(stream)));
    }
    EQUAL(ASK(RESERVED_MEM_CURRENT), 0);
    CUstream stream = new_stream();
    Gate gate(stream);
    for (int at : {0, 1, 2, 3, 0, 2}) OK(cuGraphLaunch(executables[at], stream));
    gate.open();
    EQUAL(number_at(number), 123413);
    EQUAL(ASK(RESERVED_MEM_HIGH), 128 * MEBIBYTE);
    OK(cuDeviceGraphMemTrim(0));
    EQUAL(ASK(RESERVED_MEM_CURRENT), 0);
    run(executables[1]);
    EQUAL(number_at(number), 1234132);
}

TEST(what_a_graph_leaves_allocated_is_shared_only_after_its_free) {
    const size_t bytes = 64 * MEBIBYTE;
    CUdeviceptr number = new_number();
    CUstream stream = capturing_stream();
    append_in_scratch(number, 1, bytes, stream);
    CUgraphExec scratching = instantiate(end_capture(stream));
    for (int digit : {2, 3, 4}) {
        CUgraph graph = new_graph();
        Allocation kept(graph, bytes);
        OK(cuGraphLaunch(instantiate(graph), stream));
        OK(cuMemcpyDtoDAsync(kept.dptr, number, 4, stream));
        OK(cuGraphLaunch(scratching, stream));
        OK(cuDeviceGraphMemTrim(0));
        OK(append(kept.dptr, digit, stream));
        OK(cuMemcpyDtoDAsync(number, kept.dptr, 4, stream));
        OK(cuMemFreeAsync(kept.dptr, stream));
    }
    EQUAL(number_at(number), 234);
    EQUAL(ASK(RESERVED_MEM_HIGH), 2 * bytes);
}

TEST(graphs_in_two_streams_take_turns_with_memory_that_serves_only_one) {
    NEEDS(is_anywarp());
    size_t free_bytes, total;
    OK(cuMemGetInfo(&free_bytes, &total));
    CUdeviceptr number = new_number();
    int* has_begun = allocate_pinned(1);
    CUstream first = capturing_stream(CU_STREAM_CAPTURE_MODE_RELAXED), second = capturing_stream(CU_STREAM_CAPTURE_MODE_RELAXED);
    OK(append((CUdeviceptr)has_begun, 1, first));
    Gate gate(first);
    append_in_scratch(number, 1, free_bytes / 20 * 12 & ~size_t(3), first);
    append_in_scratch(number, 2, free_bytes / 20 * 12 & ~size_t(3), second);
    CUgraph graphs[] = {end_capture(first), end_capture(second)};
    OK(cuGraphLaunch(instantiate(graphs[0]), first));
    while (!__atomic_load_n(has_begun, __ATOMIC_SEQ_CST)) usleep(100);
    OK(cuGraphLaunch(instantiate(graphs[1]), second));
    gate.open_late();
    EQUAL(number_at(number), 12);
}

TEST(the_device_counts_what_graphs_hold) {
    CUgraph graph = new_graph();
    Allocation memory(graph, 8 * MEBIBYTE);
    CUgraphExec executable = instantiate(graph);
    run(executable);
    CHECK(ASK(USED_MEM_CURRENT) >= 8 * MEBIBYTE);
    OK(cuMemFree(memory.dptr));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
    OK(cuDeviceGraphMemTrim(0));
    EQUAL(ASK(RESERVED_MEM_CURRENT), 0);
    CHECK(ASK(RESERVED_MEM_HIGH) >= 8 * MEBIBYTE);
    cuuint64_t zero = 0, one = 1;
    OK(cuDeviceSetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, &zero));
    EQUAL(ASK(RESERVED_MEM_HIGH), 0);
    REFUSED(INVALID_VALUE, cuDeviceSetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_HIGH, &one));
    REFUSED(INVALID_VALUE, cuDeviceSetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &zero));
    REFUSED(INVALID_DEVICE, cuDeviceGraphMemTrim(NO_SUCH_DEVICE));
}

TEST(a_graph_that_owns_memory_is_not_copied_or_cut) {
    CUgraph graph = new_graph(), clone;
    Allocation memory(graph, 4);
    CUgraphNode freed = add_free(graph, memory.dptr, {memory.node}), node;
    REFUSED(NOT_SUPPORTED, cuGraphClone(&clone, graph));
    REFUSED(NOT_SUPPORTED, cuGraphAddChildGraphNode(&node, new_graph(), nullptr, 0, graph));
    REFUSED(NOT_SUPPORTED, cuGraphRemoveDependencies(graph, &memory.node, &freed, nullptr, 1));
    REFUSED(NOT_SUPPORTED, cuGraphDestroyNode(freed));
    REFUSED(INVALID_VALUE, cuGraphAddMemFreeNode(&node, graph, &freed, 1, memory.dptr));
    REFUSED(INVALID_VALUE, cuGraphAddMemFreeNode(&node, new_graph(), nullptr, 0, memory.dptr));
    REFUSED(INVALID_VALUE, cuGraphAddMemFreeNode(&node, new_graph(), nullptr, 0, allocate(4)));
    CUgraphExec second;
    instantiate(graph);
    REFUSED(NOT_SUPPORTED, cuGraphInstantiate(&second, graph, 0));
}
