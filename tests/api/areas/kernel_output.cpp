// When what kernels print is shown.
#include <string>

#include "../support/fixtures.h"

// What a descriptor is given while the work runs. The work checks nothing, as that would print.
template <class Work>
static std::string written_to(int descriptor, Work work) {
    FILE* file = tmpfile();
    int before = dup(descriptor);
    dup2(fileno(file), descriptor);
    work();
    fflush(nullptr);
    dup2(before, descriptor);
    std::string text(lseek(fileno(file), 0, SEEK_END), 0);
    CHECK(pread(fileno(file), text.data(), text.size(), 0) == (ssize_t)text.size());
    return text;
}

static bool has(const std::string& text, const char* part) { return text.find(part) != text.npos; }

static void start_waiting_kernel(CUstream stream) {
    volatile int* flags = allocate_pinned(2);
    OK(launch(kernel("say_and_wait"), {}, stream, flags));
    while (!flags[0]) usleep(1000);
}

TEST(a_wait_shows_the_output_before_it_though_more_is_to_come) {
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING), other = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent event = new_event();
    CUfunction say = kernel("say");
    OK(launch(say, {}, other, 0, 0));
    Gate other_gate(other);
    OK(launch(say, {}, other, 7, 1));
    // The lines may be shown at any time after their kernel, so it must not end before we look.
    Gate first_gate(stream);
    OK(launch(say, {}, stream, 1, 2));
    OK(cuEventRecord(event, stream));
    Gate gate(stream);
    OK(launch(say, {}, stream, 3, 1));

    CHECK(written_to(1, [&] { first_gate.open(), cuEventSynchronize(event); }) == "line 1\nline 2\n");
    CHECK(written_to(1, [&] { gate.open(), cuStreamSynchronize(stream); }) == "line 3\n");
    CHECK(written_to(1, [&] { other_gate.open(), cuCtxSynchronize(); }) == "line 7\n");
}

TEST(a_fault_shows_what_running_kernels_printed_and_the_assertion) {
    NEEDS(is_anywarp());
    CUfunction assertion = kernel("assert_positive");
    CUstream failing = new_stream(CU_STREAM_NON_BLOCKING), idle = new_stream(CU_STREAM_NON_BLOCKING);
    start_waiting_kernel(new_stream(CU_STREAM_NON_BLOCKING));
    std::string errors, output = written_to(1, [&] {
        errors = written_to(2, [&] {
            launch(assertion, {}, failing, 0);
            while (cuStreamSynchronize(idle) == CUDA_SUCCESS) usleep(1000);
        });
    });
    CHECK(output == "waiting\n");
    CHECK(has(errors, "Assertion `number > 0` failed"));
    REFUSED(ASSERT, cuStreamQuery(idle));
}

TEST(launches_do_not_share_their_room_nor_take_that_of_assertions) {
    NEEDS(is_anywarp());
    OK(cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, MEBIBYTE / 16));
    CUfunction say = kernel("say"), chatter = kernel("chatter_and_assert");
    std::vector<char> long_text(10000, 'x');
    long_text.back() = 0;
    CUdeviceptr text = upload(long_text);

    std::string wanted, output = written_to(1, [&] {
        for (int round = 0; round < 20; round++) launch(say, {}, nullptr, round * 5000, 5000);
        cuCtxSynchronize();
    });
    for (int line = 0; line < 100000; line++) wanted += "line " + std::to_string(line) + "\n";
    CHECK(output == wanted);

    std::string errors;
    output = written_to(1, [&] {
        errors = written_to(2, [&] { launch(chatter, {}, nullptr, text, 400), cuCtxSynchronize(); });
    });
    CHECK(output.rfind("0\n1\n2\n", 0) == 0);
    CHECK(has(errors, "cudaLimitPrintfFifoSize") && has(errors, "Assertion `count < 0` failed"));
}

TEST(vprintf_may_be_declared_without_its_result) {
    CUmodule module = GET(CUmodule, cuModuleLoadData(&out, R"(
        .version 7.0
        .target sm_75
        .address_size 64
        .extern .func vprintf(.param .b64 format, .param .b64 arguments);
        .global .b8 text[4] = {104, 105, 10, 0};
        .visible .entry greet() {
            .reg .b64 generic;
            .param .b64 format;
            .param .b64 arguments;
            cvta.global.u64 generic, text;
            st.param.b64 [format], generic;
            st.param.b64 [arguments], 0;
            call.uni vprintf, (format, arguments);
            ret;
        })"));
    CHECK("hi\n" == written_to(1, [&] {
        OK(launch(function_in(module, "greet"), {}, nullptr));
        OK(cuCtxSynchronize());
    }));
}
