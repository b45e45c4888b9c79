// Branches that run side by side, and calls that return while a graph is held up.
#include "../support/graphs.h"

// `gather` counts itself and waits for a number to be reached. `stamp` takes the next number.
const char KERNELS[] = R"(
.version 8.0
.target sm_75
.address_size 64
.visible .entry gather(.param .u64 counter, .param .u32 all) {
    .reg .b32 %seen, %all;
    .reg .b64 %counter;
    .reg .pred %more;
    ld.param.u64 %counter, [counter];
    ld.param.u32 %all, [all];
    red.global.add.u32 [%counter], 1;
AGAIN:
    ld.volatile.global.u32 %seen, [%counter];
    setp.lt.u32 %more, %seen, %all;
    @%more bra AGAIN;
}
.visible .entry stamp(.param .u64 counter, .param .u64 place) {
    .reg .b32 %number;
    .reg .b64 %counter, %place;
    ld.param.u64 %counter, [counter];
    ld.param.u64 %place, [place];
    atom.global.add.u32 %number, [%counter], 1;
    st.global.u32 [%place], %number;
})";

static CUfunction own_kernel(const char* name) {
    static CUmodule module = GET(CUmodule, cuModuleLoadData(&out, KERNELS));
    return function_in(module, name);
}

// Kernels of which none ends before all have begun.
struct Meeting {
    int all;
    CUdeviceptr counter = new_number();

    CUgraphNode join(CUgraph graph, Nodes after = {}) {
        return add_launch(graph, after, own_kernel("gather"), counter, all);
    }

    ~Meeting() { EQUAL(number_at(counter), all); }
};

TEST(branches_wait_for_each_other) {
    Meeting first{2}, second{3};
    CUdeviceptr number = new_number();
    CUgraph graph = new_graph();
    CUgraphNode top = add_append(graph, number, 1);
    CUgraphNode left = first.join(graph, {top}), right = first.join(graph, {add_empty(graph, {top})});
    CUgraphNode middle = add_append(graph, number, 2, {left, right});
    add_append(graph, number, 3, {second.join(graph, {middle})});
    second.join(graph, {right});
    second.join(graph, {top});
    run(graph);
    EQUAL(number_at(number), 123);
}

TEST(branches_in_children_and_bodies_wait_for_those_outside) {
    Meeting in_child{2}, in_body{2}, across{2};
    CUgraph graph = new_graph(), child = new_graph();
    across.join(child, {in_child.join(child), in_child.join(child)});
    CUgraphNode node = add_child(graph, child);
    Conditional choice(new_condition(graph, 1), CU_GRAPH_COND_TYPE_IF, 1);
    OK(choice.add_to(graph));
    across.join(choice.body(0));
    Conditional later(new_condition(graph, 1), CU_GRAPH_COND_TYPE_IF, 1);
    OK(later.add_to(graph, {node}));
    in_body.join(later.body(0));
    in_body.join(later.body(0));
    run(graph);
}

TEST(many_branches_wait_for_a_value_that_the_last_one_writes) {
    NEEDS(is_anywarp());
    CUdeviceptr word = new_number(), total = new_number();
    CUgraph graph = new_graph();
    CUstreamBatchMemOpParams step = {};
    step.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, word, {1}};
    CUDA_BATCH_MEM_OP_NODE_PARAMS batch = {current_context(), 1, &step};
    for (int branch = 0; branch < 40; branch++) {
        CUgraphNode wait = GET(CUgraphNode, cuGraphAddBatchMemOpNode(&out, graph, nullptr, 0, &batch));
        add_launch(graph, {wait}, kernel("count_threads"), total);
    }
    add_append(graph, word, 1);
    run(graph);
    EQUAL(number_at(total), 40);
}

TEST(a_host_node_waits_for_a_kernel_beside_it) {
    int* number = allocate_pinned(1);
    CUDA_HOST_NODE_PARAMS call = {[](void* number) {
        while (!*(volatile int*)number) usleep(100);
        append_nine(number);
    }, number};
    CUgraph graph = new_graph();
    GET(CUgraphNode, cuGraphAddHostNode(&out, graph, nullptr, 0, &call));
    add_append(graph, (CUdeviceptr)number, 1);
    run(graph);
    EQUAL(*number, 19);
}

TEST(every_edge_holds_in_a_wide_and_tangled_graph) {
    const int count = 500;
    CUdeviceptr counter = new_number(), stamps = upload(Ints(count + 2));
    CUgraph graph = new_graph();
    Nodes nodes;
    for (int at = 0; at < count; at++) {
        nodes.push_back(add_launch(graph, {}, own_kernel("stamp"), counter, stamps + 4 * at));
    }
    // Edges lead to nodes that were added earlier, and leave hundreds of branches.
    std::vector<std::pair<int, int>> edges;
    srand(1);
    for (int to = 0; to < count; to++) {
        for (int from = to + 1 + rand() % 300; from < count; from += 1 + rand() % 300) {
            OK(cuGraphAddDependencies(graph, &nodes[from], &nodes[to], nullptr, 1));
            edges.push_back({from, to});
        }
    }
    CUgraphExec executable = instantiate(graph);
    OK(launch(own_kernel("stamp"), {}, nullptr, counter, stamps + 4 * count));
    OK(cuGraphLaunch(executable, nullptr));
    OK(launch(own_kernel("stamp"), {}, nullptr, counter, stamps + 4 * (count + 1)));
    Ints order = download(stamps, count + 2);
    for (auto [from, to] : edges) CHECK(order[from] < order[to]);
    EQUAL(order[count], 0);
    EQUAL(order[count + 1], count + 1);
}

TEST(a_long_graph_is_launched_changed_and_destroyed_behind_a_gate) {
    const int length = 2500;
    CUdeviceptr total = new_number(), number = new_number();
    auto chain = [&](int digit, CUgraphNode* last) {
        CUgraph graph = new_graph();
        Nodes end;
        for (int at = 0; at < length; at++) {
            end = {at % 50 ? add_empty(graph, end) : add_launch(graph, end, kernel("count_threads"), total)};
        }
        *last = add_append(graph, number, digit, end);
        return graph;
    };
    CUgraphNode last, other_last;
    CUgraph graph = chain(1, &last), other = chain(3, &other_last);
    CUgraphExec executable = instantiate(graph);
    run(executable);

    CUstream stream = new_stream();
    Gate gate(stream);
    OK(cuGraphLaunch(executable, stream));
    Append two(number, 2);
    OK(cuGraphExecKernelNodeSetParams(executable, last, &two));
    OK(cuGraphLaunch(executable, stream));
    CUgraphExecUpdateResultInfo info;
    OK(cuGraphExecUpdate(executable, other, &info));
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
    RETURNS(CUDA_ERROR_NOT_READY, cuStreamQuery(stream));
    gate.open();
    EQUAL(number_at(number), 1123);
    EQUAL(number_at(total), 4 * length / 50);
}
