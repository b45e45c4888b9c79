// Modules, libraries, the linker and the compiler's logs.
#include <string>

#include "../support/fixtures.h"

#define PTX_HEADER ".version 8.0\n.target sm_75\n.address_size 64\n"

const char MALFORMED[] = PTX_HEADER ".entry broken() {\n  ret\n}\n";

const char CALLER[] = PTX_HEADER R"(
.extern .func (.param .b32 result) triple(.param .b32 number);
.visible .entry call_triple(.param .u64 out) {
    .reg .b32 %r;
    .reg .b64 %p;
    .param .b32 number;
    .param .b32 result;
    st.param.b32 [number], 14;
    call (result), triple, (number);
    ld.param.b32 %r, [result];
    ld.param.u64 %p, [out];
    st.u32 [%p], %r;
    ret;
})";

// Options that ask for the error log and the time.
struct Report {
    char log[1000] = "untouched";
    CUjit_option options[3] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_WALL_TIME};
    void* values[3] = {log, (void*)sizeof log, nullptr};
};

static bool appends(CUfunction function) {
    CUdeviceptr number = new_number(4);
    OK(launch(function, {}, nullptr, number, 2));
    return number_at(number) == 42;
}

static CUdeviceptr variable(CUmodule module, const char* name) {
    return GET(CUdeviceptr, cuModuleGetGlobal(&out, nullptr, module, name));
}

static CUlibrary load_library() {
    return GET(CUlibrary, cuLibraryLoadFromFile(&out, "kernels.ptx", nullptr, nullptr, 0, nullptr, nullptr, 0));
}

TEST(every_kind_of_image_loads) {
    for (const char* path : {"kernels.ptx", "kernels.fatbin", "with_ptx.cubin"}) {
        CUmodule module = GET(CUmodule, cuModuleLoadData(&out, contents(path).data()));
        CUfunction function = function_in(module, "append_digit");
        CHECK(appends(function));
        CHECK(GET(CUmodule, cuFuncGetModule(&out, function)) == module);
        OK(cuModuleUnload(module));
    }
    CUmodule module = GET(CUmodule, cuModuleLoadFatBinary(&out, contents("kernels.fatbin").data()));
    CHECK(appends(function_in(module, "append_digit")));
    EQUAL(GET(CUmoduleLoadingMode, cuModuleGetLoadingMode(&out)), CU_MODULE_LAZY_LOADING);
}

TEST(bad_images_are_refused) {
    CUmodule module;
    REFUSED(FILE_NOT_FOUND, cuModuleLoad(&module, "missing.ptx"));
    REFUSED(INVALID_VALUE, cuModuleLoad(&module, nullptr));
    REFUSED(INVALID_VALUE, cuModuleLoadData(&module, nullptr));
    REFUSED(NO_BINARY_FOR_GPU, cuModuleLoad(&module, "without_ptx.fatbin"));
    REFUSED(INVALID_IMAGE, cuModuleLoadData(&module, "this is not code at all"));
    REFUSED(INVALID_IMAGE, cuModuleLoadData(&module, ""));
    REFUSED(INVALID_PTX, cuModuleLoadData(&module, MALFORMED));
    REFUSED(INVALID_PTX, cuModuleLoadData(&module, CALLER));
}

static CUresult load_ptx(std::string items, std::string body) {
    CUmodule module;
    std::string ptx = PTX_HEADER + items + ".entry k() { .reg .b32 r; " + body + " }";
    return cuModuleLoadData(&module, ptx.c_str());
}

TEST(unknown_modifiers_fail_the_load) {
    OK(load_ptx("", "add.sat.s32 r, 1, 2;"));
    REFUSED(INVALID_PTX, load_ptx("", "add.sideways.s32 r, 1, 2;"));
    REFUSED(INVALID_PTX, load_ptx("", "add.global.s32 r, 1, 2;"));
    REFUSED(INVALID_PTX, load_ptx(".func unused() { membar.galaxy; }", ""));
}

TEST(too_many_static_variables_fail_the_load) {
    OK(load_ptx(".const .b8 a[65536];", ""));
    REFUSED(INVALID_PTX, load_ptx(".const .b8 a[65537];", ""));
    REFUSED(INVALID_PTX, load_ptx(".const .b8 a[40000];", ".const .b8 b[40000];"));
    OK(load_ptx(".shared .b8 unused[300000];", ".shared .b8 a[49153]; st.shared.u8 [a], 1;"));
    REFUSED(INVALID_PTX, load_ptx(".shared .b8 a[232449];", "st.volatile.shared.u8 [a], 1;"));
    REFUSED(INVALID_PTX, load_ptx("", ".shared .b8 unused[232449];"));
}

TEST(the_log_says_where_ptx_is_malformed) {
    CUmodule module;
    Report bad, good, cramped;
    REFUSED(INVALID_PTX, cuModuleLoadDataEx(&module, MALFORMED, 3, bad.options, bad.values));
    CHECK(strstr(bad.log, is_anywarp() ? "line 6, column 1" : "line 6"));
    EQUAL((size_t)bad.values[1], strlen(bad.log));

    cramped.values[1] = (void*)8;
    REFUSED(INVALID_PTX, cuModuleLoadDataEx(&module, MALFORMED, 3, cramped.options, cramped.values));
    EQUAL(strlen(cramped.log), 7);

    OK(cuModuleLoadDataEx(&module, contents("kernels.ptx").data(), 3, good.options, good.values));
    EQUAL((size_t)good.values[1], 0);
    good.options[2] = CUjit_option(999);
    REFUSED(INVALID_VALUE, cuModuleLoadDataEx(&module, MALFORMED, 3, good.options, good.values));
}

TEST(each_module_has_its_own_variables) {
    CUmodule first = load_kernels(), second = load_kernels();
    OK(cuMemsetD32(variable(first, "step"), 10, 1));
    OK(launch(function_in(first, "advance"), {}, nullptr));
    EQUAL(number_at(variable(first, "counter")), 17);
    EQUAL(*(int*)variable(first, "managed_counter"), 15);
    EQUAL(number_at(variable(second, "counter")), 7);
    EQUAL(GET(size_t, cuModuleGetGlobal(nullptr, &out, first, "counter")), 4);

    CUdeviceptr address;
    CUfunction function;
    REFUSED(NOT_FOUND, cuModuleGetGlobal(&address, nullptr, first, "missing"));
    REFUSED(INVALID_VALUE, cuModuleGetGlobal(&address, nullptr, first, "advance"));
    REFUSED(INVALID_VALUE, cuModuleGetGlobal(nullptr, nullptr, first, "counter"));
    REFUSED(NOT_FOUND, cuModuleGetFunction(&function, first, "counter"));
    REFUSED(INVALID_VALUE, cuModuleGetFunction(&function, first, nullptr));
    REFUSED(INVALID_VALUE, cuMemFree(variable(first, "counter")));
}

static CUfunctionLoadingState state_of(CUfunction function) {
    return GET(CUfunctionLoadingState, cuFuncIsLoaded(&out, function));
}

TEST_BEFORE_INIT(eager_loading_loads_every_function) {
    setenv("CUDA_MODULE_LOADING", "EAGER", true);
    OK(cuInit(0));
    new_context();
    EQUAL(GET(CUmoduleLoadingMode, cuModuleGetLoadingMode(&out)), CU_MODULE_EAGER_LOADING);
    CUmodule module = GET(CUmodule, cuModuleLoadData(&out, ".version 7.0\n.target sm_75\n.address_size 64\n.entry idle() { ret; }"));
    EQUAL(state_of(GET(CUfunction, cuModuleEnumerateFunctions(&out, 1, module))), CU_FUNCTION_LOADING_STATE_LOADED);

    // Or one image without PTX would keep the runtime from starting.
    if (!is_anywarp()) return;
    CUlibrary library = GET(CUlibrary, cuLibraryLoadFromFile(&out, "without_ptx.fatbin", nullptr, nullptr, 0, nullptr, nullptr, 0));
    REFUSED(NO_BINARY_FOR_GPU, cuLibraryGetModule(&module, library));
}

TEST(an_empty_name_is_no_name) {
    CUmodule module = load_kernels();
    CUlibrary library = load_library();
    CUfunction function;
    CUkernel kernel;
    CUdeviceptr address;
    CUtexref reference;
    REFUSED(INVALID_VALUE, cuModuleGetFunction(&function, module, ""));
    REFUSED(NOT_FOUND, cuLibraryGetKernel(&kernel, library, ""));
    REFUSED(INVALID_VALUE, cuModuleGetGlobal(&address, nullptr, module, ""));
    REFUSED(INVALID_VALUE, cuLibraryGetGlobal(&address, nullptr, library, ""));
    REFUSED(INVALID_VALUE, cuLibraryGetManaged(&address, nullptr, library, ""));
    REFUSED(INVALID_VALUE, cuModuleGetTexRef(&reference, module, ""));
}

TEST(functions_can_be_listed) {
    CUmodule module = load_kernels();
    std::vector<CUfunction> all(GET(unsigned, cuModuleGetFunctionCount(&out, module)));
    EQUAL(all.size(), 16);
    OK(cuModuleEnumerateFunctions(all.data(), all.size(), module));
    for (CUfunction function : all) {
        EQUAL(state_of(function), CU_FUNCTION_LOADING_STATE_UNLOADED);
        const char* name = GET(const char*, cuFuncGetName(&out, function));
        if (!strcmp(name, "advance")) OK(cuFuncLoad(function));
        else if (!strcmp(name, "append_digit")) CHECK(appends(function));
        else continue;
        EQUAL(state_of(function), CU_FUNCTION_LOADING_STATE_LOADED);
    }
    for (CUfunction function : all) CHECK(function_in(module, GET(const char*, cuFuncGetName(&out, function))) == function);
}

TEST_WITHOUT_CONTEXT(a_library_serves_every_context) {
    auto image = contents("kernels.fatbin");
    CUlibrary library = GET(CUlibrary, cuLibraryLoadData(&out, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    memset(image.data(), 0, image.size());
    CUkernel advance = GET(CUkernel, cuLibraryGetKernel(&out, library, "advance"));
    CUfunction function;
    REFUSED(INVALID_CONTEXT, cuKernelGetFunction(&function, advance));

    for (int round = 0; round < 2; round++) {
        new_context();
        OK(launch((CUfunction)advance, {}, nullptr));
        EQUAL(number_at(GET(CUdeviceptr, cuLibraryGetGlobal(&out, nullptr, library, "counter"))), 10);
    }
    EQUAL(*(int*)GET(CUdeviceptr, cuLibraryGetManaged(&out, nullptr, library, "managed_counter")), 11);
    CUmodule module = GET(CUmodule, cuLibraryGetModule(&out, library));
    CHECK(function_in(module, "advance") == GET(CUfunction, cuKernelGetFunction(&out, advance)));
    REFUSED(NOT_PERMITTED, cuModuleUnload(module));
    OK(cuLibraryUnload(library));
}

TEST(a_kernel_handle_outlives_a_reset) {
    CUkernel handle = GET(CUkernel, cuLibraryGetKernel(&out, load_library(), "append_digit"));
    CHECK(appends((CUfunction)handle));
    OK(cuDevicePrimaryCtxReset(0));
    GET(CUcontext, cuDevicePrimaryCtxRetain(&out, 0));
    CHECK(appends((CUfunction)handle));
}

TEST(a_kernel_describes_itself) {
    CUlibrary library = load_library();
    std::vector<CUkernel> all(GET(unsigned, cuLibraryGetKernelCount(&out, library)));
    OK(cuLibraryEnumerateKernels(all.data(), all.size(), library));
    CHECK(all.size() == 16 && GET(CUlibrary, cuKernelGetLibrary(&out, all[15])) == library);

    CUkernel handle = GET(CUkernel, cuLibraryGetKernel(&out, library, "reverse_in_dynamic"));
    CHECK(!strcmp(GET(const char*, cuKernelGetName(&out, handle)), "reverse_in_dynamic"));
    EQUAL(GET(size_t, cuKernelGetParamInfo(handle, 1, &out, nullptr)), 8);
    OK(cuKernelSetCacheConfig(handle, CU_FUNC_CACHE_PREFER_L1, 0));

    CUfunction_attribute most = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    CUfunction function = GET(CUfunction, cuKernelGetFunction(&out, handle));
    OK(cuKernelSetAttribute(most, 1000, handle, 0));
    EQUAL(GET(int, cuFuncGetAttribute(&out, most, function)), 1000);
    OK(cuFuncSetAttribute(function, most, 2000));
    OK(cuKernelSetAttribute(most, 3000, handle, 0));
    EQUAL(GET(int, cuFuncGetAttribute(&out, most, function)), 2000);
    EQUAL(GET(int, cuKernelGetAttribute(&out, most, handle, 0)), 3000);

    int value;
    CUdeviceptr address;
    REFUSED(INVALID_DEVICE, cuKernelGetAttribute(&value, most, handle, NO_SUCH_DEVICE));
    REFUSED(INVALID_VALUE, cuKernelSetAttribute(most, 1 << 20, handle, 0));
    REFUSED(NOT_FOUND, cuLibraryGetKernel(&handle, library, "missing"));
    REFUSED(NOT_FOUND, cuLibraryGetGlobal(&address, nullptr, library, "missing"));
    REFUSED(NOT_FOUND, cuLibraryGetManaged(&address, nullptr, library, "counter"));
    REFUSED(FILE_NOT_FOUND, cuLibraryLoadFromFile(&library, "missing.ptx", nullptr, nullptr, 0, nullptr, nullptr, 0));
}

static CUresult add_ptx(CUlinkState linker, const char* text) {
    return cuLinkAddData(linker, CU_JIT_INPUT_PTX, (void*)text, strlen(text) + 1, "text", 0, nullptr, nullptr);
}

TEST(the_linker_joins_ptx_to_files) {
    struct Input {
        CUjitInputType type;
        const char* path;
    };
    for (Input callee : {Input{CU_JIT_INPUT_PTX, "callee.ptx"}, Input{CU_JIT_INPUT_OBJECT, "callee.o"},
                         Input{CU_JIT_INPUT_LIBRARY, "callee.a"}}) {
        CUlinkState linker = GET(CUlinkState, cuLinkCreate(0, nullptr, nullptr, &out));
        OK(add_ptx(linker, CALLER));
        OK(cuLinkAddFile(linker, callee.type, callee.path, 0, nullptr, nullptr));
        size_t bytes;
        char* linked = (char*)GET(void*, cuLinkComplete(linker, &out, &bytes));
        std::vector<char> image(linked, linked + bytes);
        OK(cuLinkDestroy(linker));

        CUmodule module = GET(CUmodule, cuModuleLoadData(&out, image.data()));
        CUdeviceptr number = new_number();
        OK(launch(function_in(module, "call_triple"), {}, nullptr, number));
        EQUAL(number_at(number), 42);
    }
}

TEST(the_linker_reports_bad_input) {
    Report syntax, missing;
    CUlinkState linker = GET(CUlinkState, cuLinkCreate(3, syntax.options, syntax.values, &out));
    REFUSED(FILE_NOT_FOUND, cuLinkAddFile(linker, CU_JIT_INPUT_PTX, "missing.ptx", 0, nullptr, nullptr));
    REFUSED(INVALID_VALUE, cuLinkAddFile(linker, CUjitInputType(99), "callee.ptx", 0, nullptr, nullptr));
    REFUSED(INVALID_PTX, add_ptx(linker, MALFORMED));
    CHECK(strstr(syntax.log, "6"));

    linker = GET(CUlinkState, cuLinkCreate(3, missing.options, missing.values, &out));
    OK(add_ptx(linker, CALLER));
    void* image;
    size_t bytes;
    REFUSED(UNKNOWN, cuLinkComplete(linker, &image, &bytes));
    CHECK(strstr(missing.log, "triple"));
}

TEST(an_unsupported_instruction_fails_only_its_kernel) {
    NEEDS(is_anywarp());
    CUmodule module = GET(CUmodule, cuModuleLoadData(&out, R"(.version 8.1
.target sm_90
.address_size 64
.entry broadcasts(.param .u64 out) {
    .reg .b64 %p;
    ld.param.u64 %p, [out];
    multimem.st.global.b32 [%p], 1;
}
.entry stores(.param .u64 out) {
    .reg .b64 %p;
    ld.param.u64 %p, [out];
    st.global.b32 [%p], 2;
})"));
    CUdeviceptr number = new_number();
    REFUSED(INVALID_PTX, launch(function_in(module, "broadcasts"), {}, nullptr, number));
    REFUSED(INVALID_PTX, launch(function_in(module, "broadcasts"), {}, nullptr, number));
    EQUAL(number_at(number), 0);
    OK(launch(function_in(module, "stores"), {}, nullptr, number));
    EQUAL(number_at(number), 2);
}
