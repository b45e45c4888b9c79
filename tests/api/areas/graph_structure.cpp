// Edges, clones, children and the objects that a graph keeps alive.
#include <algorithm>
#include <set>

#include "../support/graphs.h"

static CUresult connect(CUgraph graph, CUgraphNode from, CUgraphNode to) {
    return cuGraphAddDependencies(graph, &from, &to, nullptr, 1);
}

TEST(edges_and_not_the_order_of_adding_say_what_runs_first) {
    CUdeviceptr number = new_number();
    CUgraph graph = new_graph();
    CUgraphNode last = add_append(graph, number, 3), first = add_append(graph, number, 1);
    CUgraphNode middle = add_append(graph, number, 2, {first});
    OK(connect(graph, middle, last));
    CUgraphExec executable = instantiate(graph);
    OK(cuGraphDestroy(graph));
    OK(cuGraphUpload(executable, nullptr));
    EQUAL(number_at(number), 0);
    run(executable);
    run(executable);
    EQUAL(number_at(number), 123123);
    OK(cuGraphExecDestroy(executable));
    run(new_graph());
}

TEST(launches_of_one_executable_keep_their_order) {
    CUdeviceptr number = new_number();
    CUgraph graph = new_graph();
    add_append(graph, number, 2);
    CUgraphExec executable = instantiate(graph);
    CUstream first = new_stream(), second = new_stream();
    run(executable);
    Gate gate(first);
    OK(append(number, 1, first));
    OK(cuGraphLaunch(executable, first));
    OK(cuGraphLaunch(executable, second));
    OK(cuGraphExecDestroy(executable));
    gate.open_late();
    EQUAL(number_at(number), 2122);
}

TEST(a_graph_lists_its_nodes_and_edges) {
    CUgraph graph = new_graph();
    CUgraphNode top = add_empty(graph), left = add_empty(graph, {top}), right = add_empty(graph, {top});
    CUgraphNode bottom = add_empty(graph, {left, right});
    EQUAL(nodes_of(graph), (Nodes{top, left, right, bottom}));

    Nodes from(4), to(4);
    size_t count = 2;
    OK(cuGraphGetRootNodes(graph, from.data(), &count));
    CHECK(count == 1 && from[0] == top && from[1] == nullptr);
    count = 2;
    OK(cuGraphNodeGetDependencies(bottom, from.data(), nullptr, &count));
    CHECK(count == 2 && from[0] == left && from[1] == right);
    EQUAL(GET(size_t, cuGraphNodeGetDependentNodes(top, nullptr, nullptr, &out)), 2);

    OK(cuGraphRemoveDependencies(graph, &top, &left, nullptr, 1));
    OK(cuGraphDestroyNode(right));
    count = 4;
    OK(cuGraphGetEdges(graph, from.data(), to.data(), nullptr, &count));
    CHECK(count == 1 && from[0] == left && to[0] == bottom);
}

TEST(the_lists_follow_every_change) {
    CUgraph graph = new_graph();
    Nodes nodes;
    std::set<std::pair<CUgraphNode, CUgraphNode>> edges;
    srand(1);
    for (int change = 0; change < 400; change++) {
        if (nodes.size() < 12) nodes.push_back(add_empty(graph));
        CUgraphNode from = nodes[rand() % nodes.size()], to = nodes[rand() % nodes.size()];
        if (from == to) {
            OK(cuGraphDestroyNode(from));
            nodes.erase(std::find(nodes.begin(), nodes.end(), from));
            for (CUgraphNode other : nodes) edges.erase({from, other}), edges.erase({other, from});
        } else if (edges.erase({from, to})) {
            OK(cuGraphRemoveDependencies(graph, &from, &to, nullptr, 1));
        } else {
            OK(connect(graph, from, to));
            edges.insert({from, to});
        }
    }
    EQUAL(nodes_of(graph).size(), nodes.size());
    EQUAL(edge_count(graph), edges.size());
    size_t roots = 0;
    for (CUgraphNode node : nodes) {
        size_t before = 0, after = 0;
        for (auto [from, to] : edges) before += to == node, after += from == node;
        EQUAL(GET(size_t, cuGraphNodeGetDependencies(node, nullptr, nullptr, &out)), before);
        EQUAL(GET(size_t, cuGraphNodeGetDependentNodes(node, nullptr, nullptr, &out)), after);
        roots += before == 0;
    }
    EQUAL(GET(size_t, cuGraphGetRootNodes(graph, nullptr, &out)), roots);
}

TEST(an_edge_with_data_is_not_shown_without_it) {
    CUdeviceptr number = new_number();
    CUgraph graph = new_graph();
    CUgraphNode from = add_append(graph, number, 1), to = add_append(graph, number, 2);
    CUgraphEdgeData data = {CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER}, read_back;
    OK(cuGraphAddDependencies(graph, &from, &to, &data, 1));
    size_t count = 1;
    OK(cuGraphGetEdges(graph, &from, &to, &read_back, &count));
    EQUAL(read_back.from_port, data.from_port);
    REFUSED(LOSSY_QUERY, cuGraphGetEdges(graph, &from, &to, nullptr, &count));
    REFUSED(LOSSY_QUERY, cuGraphNodeGetDependencies(to, &from, nullptr, &count));
    CUgraphNode empty = add_empty(graph);
    REFUSED(INVALID_VALUE, cuGraphAddDependencies(graph, &empty, &to, &data, 1));
}

TEST(bad_edges_are_refused) {
    CUgraph graph = new_graph(), none;
    CUgraphNode first = add_empty(graph), second = add_empty(graph, {first}), added;
    CUgraphNode stranger = add_empty(new_graph()), twice[] = {first, first};
    REFUSED(INVALID_VALUE, cuGraphCreate(&none, 1));
    REFUSED(INVALID_VALUE, connect(graph, first, second));
    REFUSED(INVALID_VALUE, connect(graph, first, first));
    REFUSED(INVALID_VALUE, connect(graph, stranger, first));
    REFUSED(INVALID_VALUE, cuGraphRemoveDependencies(graph, &second, &first, nullptr, 1));
    REFUSED(INVALID_VALUE, cuGraphAddEmptyNode(&added, graph, twice, 2));
    REFUSED(INVALID_VALUE, cuGraphAddEmptyNode(&added, graph, &stranger, 1));
    REFUSED(INVALID_VALUE, cuGraphAddEmptyNode(&added, graph, nullptr, 1));
    EQUAL(nodes_of(graph).size(), 2);

    CUgraphExec executable;
    REFUSED(INVALID_VALUE, cuGraphInstantiate(&executable, graph, BAD_FLAGS));
    REFUSED(INVALID_VALUE, cuGraphInstantiate(&executable, graph, CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD));
    OK(connect(graph, second, first));
    CUDA_GRAPH_INSTANTIATE_PARAMS parameters = {};
    REFUSED(INVALID_VALUE, cuGraphInstantiateWithParams(&executable, graph, &parameters));
    EQUAL(parameters.result_out, CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE);
}

TEST(an_executable_keeps_its_flags) {
    CUdeviceptr number = new_number();
    CUgraph graph = new_graph();
    add_append(graph, number, 5);
    CUDA_GRAPH_INSTANTIATE_PARAMS parameters = {CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY};
    CUgraphExec executable = GET(CUgraphExec, cuGraphInstantiateWithParams(&out, graph, &parameters));
    EQUAL(parameters.result_out, CUDA_GRAPH_INSTANTIATE_SUCCESS);
    EQUAL(GET(cuuint64_t, cuGraphExecGetFlags(executable, &out)), 0);
    run(executable);
    EQUAL(number_at(number), 5);
    cuuint64_t frees = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    EQUAL(GET(cuuint64_t, cuGraphExecGetFlags(instantiate(graph, frees), &out)), frees);
}

TEST(a_clone_goes_its_own_way) {
    CUdeviceptr number = new_number();
    CUgraph graph = new_graph();
    CUgraphNode second = add_append(graph, number, 2, {add_append(graph, number, 1)});
    CUgraph clone = GET(CUgraph, cuGraphClone(&out, graph));
    CUgraphNode twin = GET(CUgraphNode, cuGraphNodeFindInClone(&out, second, clone));
    add_append(clone, number, 3, {twin});
    run(clone);
    run(graph);
    EQUAL(number_at(number), 12312);
    REFUSED(INVALID_VALUE, cuGraphNodeFindInClone(&twin, add_empty(graph), clone));
}

TEST(a_child_is_a_copy_that_can_be_changed_in_place) {
    CUdeviceptr number = new_number();
    CUgraph inner = new_graph(), outer = new_graph();
    add_append(inner, number, 2);
    CUgraphNode first = add_append(outer, number, 1);
    CUgraphNode node = GET(CUgraphNode, cuGraphAddChildGraphNode(&out, outer, &first, 1, inner));
    add_append(outer, number, 4, {node});
    OK(cuGraphDestroy(inner));
    CUgraph child = GET(CUgraph, cuGraphChildGraphNodeGetGraph(node, &out));
    add_append(child, number, 3, nodes_of(child));
    CUgraphExec executable = instantiate(outer);
    run(executable);
    EQUAL(number_at(number), 1234);

    CUgraph other = new_graph();
    add_append(other, number, 7, {add_append(other, number, 6)});
    OK(cuGraphExecChildGraphNodeSetParams(executable, node, other));
    run(executable);
    EQUAL(number_at(number), 12341674);
    REFUSED(GRAPH_EXEC_UPDATE_FAILURE, cuGraphExecChildGraphNodeSetParams(executable, node, new_graph()));
    REFUSED(INVALID_VALUE, cuGraphChildGraphNodeGetGraph(first, &other));
    REFUSED(INVALID_VALUE, cuGraphDestroy(child));
}

TEST(a_graph_is_drawn) {
    CUgraph graph = new_graph();
    add_append(graph, new_number(), 1, {add_empty(graph)});
    char path[] = "/tmp/graph-XXXXXX";
    close(mkstemp(path));
    OK(cuGraphDebugDotPrint(graph, path, 0));
    auto text = contents(path);
    unlink(path);
    CHECK(strstr(text.data(), "digraph") && strstr(text.data(), "append_digit") && strstr(text.data(), "->"));
    REFUSED(OPERATING_SYSTEM, cuGraphDebugDotPrint(graph, "missing/graph.dot", 0));
}

TEST(an_object_lives_while_anything_refers_to_it) {
    static volatile int destroyed = 0;
    auto destroy = [](void*) { destroyed = 1; };
    unsigned flags = CU_USER_OBJECT_NO_DESTRUCTOR_SYNC;
    CUuserObject object = GET(CUuserObject, cuUserObjectCreate(&out, nullptr, destroy, 1, flags)), none;
    REFUSED(INVALID_VALUE, cuUserObjectCreate(&none, nullptr, destroy, 0, flags));
    REFUSED(INVALID_VALUE, cuUserObjectCreate(&none, nullptr, destroy, 1, 0));
    REFUSED(INVALID_VALUE, cuUserObjectRetain(object, 0));

    CUgraph graph = new_graph();
    add_empty(graph);
    OK(cuUserObjectRetain(object, 1));
    OK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    OK(cuGraphRetainUserObject(graph, object, 2, 0));
    OK(cuGraphReleaseUserObject(graph, object, 2));
    OK(cuUserObjectRelease(object, 1));
    CUgraphExec executable = instantiate(graph);
    OK(cuGraphDestroy(graph));
    run(executable);
    usleep(20000);
    EQUAL(+destroyed, 0);
    OK(cuGraphExecDestroy(executable));
    OK(cuCtxSynchronize());
    while (!destroyed) usleep(1000);
}
