// Calls each function with null handles and pointers, in each state that a thread can be in.
// blank_calls.txt has NVIDIA's answers.
#include <string>

#include "../support/any_function.h"
#include "../support/fixtures.h"

enum State { BEFORE_INIT, NO_CONTEXT, READY, CONTEXT_RESET, AFTER_A_FAULT, IN_HOST_FUNCTION, STATES };

// Takes `symbol(0,4,&)`.
static CUresult make_call(const char* text) {
    char symbol[100];
    Integers arguments = {};
    sscanf(text, "%99[^(]", symbol);
    const char* next = text + strlen(symbol) + 1;
    for (int index = 0; *next && *next != ')'; next += 2) {
        arguments[index++] = *next == '&' ? (long)calloc(1, 4096) : *next - '0';
    }
    return runner::survive([&] { return CUresult(call_by_name(symbol, arguments)); });
}

static void check_all(State state) {
    FILE* table = fopen("blank_calls.txt", "r");
    char line[200];
    std::vector<std::string> crashing;
    for (int number = 1; fgets(line, sizeof line, table); number++) {
        if (line[0] == '#') continue;
        const char *call = strtok(line, " "), *codes[STATES];
        for (const char*& code : codes) code = strtok(nullptr, " ");
        if (codes[state][0] == '-') {
            crashing.push_back(call);
            continue;
        }
        // A query must not meet the work of the calls before it.
        if (state == READY) OK(cuStreamSynchronize(nullptr));
        runner::expect("blank_calls.txt", number, call, CUresult(atoi(codes[state])), make_call(call));
    }
    // These come last, as a crash may leave the driver in any state.
    for (const std::string& call : crashing) {
        if (make_call(call.c_str()) != runner::CRASHED) printf("  survives: %s\n", call.c_str());
        else printf("  crashes: %s\n", call.c_str());
    }
}

TEST_BEFORE_INIT(before_init) { check_all(BEFORE_INIT); }

TEST_WITHOUT_CONTEXT(with_no_context) { check_all(NO_CONTEXT); }

TEST(with_a_context) { check_all(READY); }

TEST(after_a_reset) {
    OK(cuDevicePrimaryCtxReset(0));
    check_all(CONTEXT_RESET);
}

TEST(after_a_fault) {
    OK(launch(kernel("trap"), {}, nullptr));
    RETURNS(CUDA_ERROR_LAUNCH_FAILED, cuCtxSynchronize());
    check_all(AFTER_A_FAULT);
}

TEST(in_a_host_function) {
    OK(cuLaunchHostFunc(nullptr, [](void*) { check_all(IN_HOST_FUNCTION); }, nullptr));
    OK(cuCtxSynchronize());
}

TEST(a_library_of_no_valid_code_fails_where_it_is_used) {
    const char* malformed = ".version 8.0\n.target sm_70\n.address_size 64\n.entry k() { bogus; }";
    for (const char* image : {"", "some text", malformed}) {
        CUresult code = image == malformed ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_INVALID_IMAGE;
        std::string padded = image + std::string(4096, 0);
        CUlibrary library = GET(CUlibrary, cuLibraryLoadData(&out, padded.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
        CUkernel kernel;
        CUmodule module;
        RETURNS(code, cuLibraryGetKernel(&kernel, library, "k"));
        EQUAL(GET(unsigned, cuLibraryGetKernelCount(&out, library)), 0);
        RETURNS(code, cuLibraryGetModule(&module, library));
        OK(cuLibraryUnload(library));
    }
}
