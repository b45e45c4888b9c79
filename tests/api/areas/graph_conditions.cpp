// Conditional nodes, whose bodies run as a value that kernels set decides.
#include "../support/graphs.h"

// Takes one from a counter, and leaves what remains in a condition.
const char COUNT_DOWN[] = R"(
.version 8.3
.target sm_75
.address_size 64
.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);
.visible .entry count_down(.param .u64 counter, .param .u64 condition) {
    .reg .b32 %r;
    .reg .b64 %p, %h;
    .param .b64 handle;
    .param .b32 value;
    ld.param.u64 %p, [counter];
    ld.u32 %r, [%p];
    sub.u32 %r, %r, 1;
    st.u32 [%p], %r;
    ld.param.u64 %h, [condition];
    st.param.b64 [handle], %h;
    st.param.b32 [value], %r;
    call cudaGraphSetConditional, (handle, value);
    ret;
})";

static CUgraphNode add_count_down(CUgraph graph, CUdeviceptr counter, Condition condition, Nodes after = {}) {
    CUmodule module = GET(CUmodule, cuModuleLoadData(&out, COUNT_DOWN));
    return add_launch(graph, after, function_in(module, "count_down"), counter, condition);
}

TEST(a_loop_runs_until_its_body_clears_the_condition) {
    CUdeviceptr number = new_number(), counter = new_number(3);
    CUgraph graph = new_graph();
    Condition condition = new_condition(graph, 1);
    Conditional loop(condition, CU_GRAPH_COND_TYPE_WHILE, 1);
    OK(loop.add_to(graph));
    EQUAL(type_of(loop.node), CU_GRAPH_NODE_TYPE_CONDITIONAL);
    add_count_down(loop.body(0), counter, condition, {add_append(loop.body(0), number, 1)});
    add_append(graph, number, 2, {loop.node});
    CUgraphExec executable = instantiate(graph);
    run(executable);
    OK(cuMemsetD32(counter, 1, 1));
    run(executable);
    EQUAL(number_at(number), 111212);
}

// The digits that a node's bodies append as its condition goes 3, 2, 1, 0. Body n appends n + 1.
static int bodies_chosen(CUgraphConditionalNodeType type, unsigned bodies) {
    CUdeviceptr number = new_number(), counter = new_number(4);
    CUgraph graph = new_graph();
    Condition condition = new_condition(graph, 0);
    Conditional choice(condition, type, bodies);
    OK(choice.add_to(graph, {add_count_down(graph, counter, condition)}));
    for (unsigned body = 0; body < bodies; body++) add_append(choice.body(body), number, body + 1);
    CUgraphExec executable = instantiate(graph);
    for (int launch = 0; launch < 4; launch++) OK(cuGraphLaunch(executable, nullptr));
    return number_at(number);
}

TEST(a_choice_runs_one_body_or_none) {
    EQUAL(bodies_chosen(CU_GRAPH_COND_TYPE_IF, 1), 111);
    EQUAL(bodies_chosen(CU_GRAPH_COND_TYPE_IF, 2), 1112);
    EQUAL(bodies_chosen(CU_GRAPH_COND_TYPE_SWITCH, 3), 321);
}

TEST(a_body_is_captured_and_holds_a_conditional_of_its_own) {
    CUdeviceptr number = new_number(), counter = new_number(2);
    CUgraph graph = new_graph();
    Condition again = new_condition(graph, 1);
    Conditional loop(again, CU_GRAPH_COND_TYPE_WHILE, 1);
    OK(loop.add_to(graph));
    Conditional inner(new_condition(loop.body(0), 1), CU_GRAPH_COND_TYPE_IF, 1);
    OK(inner.add_to(loop.body(0), {add_count_down(loop.body(0), counter, again)}));
    CUstream stream = new_stream();
    kernel("append_digit");
    OK(cuStreamBeginCaptureToGraph(stream, inner.body(0), nullptr, nullptr, 0, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(append(number, 7, stream));
    OK(cuStreamEndCapture(stream, nullptr));
    run(graph);
    EQUAL(number_at(number), 77);
}

TEST(a_fault_in_a_body_ends_every_loop_around_it) {
    static int calls = 0;
    CUgraph graph = new_graph();
    Conditional outer(new_condition(graph, 1), CU_GRAPH_COND_TYPE_WHILE, 1);
    OK(outer.add_to(graph));
    Conditional inner(new_condition(outer.body(0), 1), CU_GRAPH_COND_TYPE_WHILE, 1);
    OK(inner.add_to(outer.body(0)));
    add_append(inner.body(0), new_number(), 0);
    add_launch(inner.body(0), {}, kernel("trap"));
    CUstream stream = new_stream();
    CUevent end = new_event();
    Gate gate(stream);
    OK(cuGraphLaunch(instantiate(graph), stream));
    OK(cuLaunchHostFunc(stream, [](void*) { calls++; }, nullptr));
    OK(cuEventRecord(end, stream));
    gate.open();
    RETURNS(CUDA_ERROR_LAUNCH_FAILED, cuStreamSynchronize(stream));
    RETURNS(CUDA_ERROR_LAUNCH_FAILED, cuEventQuery(end));
    EQUAL(calls, 0);
}

TEST(bad_conditionals_are_refused) {
    CUgraph graph = new_graph(), clone;
    Condition condition = new_condition(graph, 0), none;
    CUgraphExec executable;
    REFUSED(INVALID_VALUE, cuGraphConditionalHandleCreate(&none, graph, current_context(), 0, BAD_FLAGS));
    REFUSED(INVALID_VALUE, cuGraphInstantiate(&executable, graph, 0));
    REFUSED(INVALID_VALUE, Conditional(condition, CU_GRAPH_COND_TYPE_IF, 3).add_to(graph));
    REFUSED(INVALID_VALUE, Conditional(condition, CU_GRAPH_COND_TYPE_WHILE, 2).add_to(graph));
    REFUSED(INVALID_VALUE, Conditional(condition, CU_GRAPH_COND_TYPE_SWITCH, 0).add_to(graph));
    Conditional choice(condition, CU_GRAPH_COND_TYPE_IF, 1);
    OK(choice.add_to(graph));
    REFUSED(INVALID_VALUE, Conditional(condition, CU_GRAPH_COND_TYPE_IF, 1).add_to(graph));
    REFUSED(NOT_SUPPORTED, cuGraphClone(&clone, graph));
}
