// Recursion and alloca have the stack that the context's limit grants.
#include "../support/fixtures.h"

// Each level of `descend` keeps 1 KiB, and gives the sum of the depths down from its own.
static const char PTX[] = R"(
.version 7.8
.target sm_75
.address_size 64
.func (.param .b32 sum) descend(.param .b32 depth, .param .b32 offset) {
    .local .align 4 .b8 kept[1024];
    .reg .b32 depth_, offset_, own, below;
    .reg .b64 at;
    .reg .pred is_last;
    ld.param.b32 depth_, [depth];
    ld.param.b32 offset_, [offset];
    mov.b64 at, kept;
    mad.wide.u32 at, offset_, 1, at;
    st.local.b32 [at], depth_;
    mov.b32 below, 0;
    setp.eq.s32 is_last, depth_, 0;
    @is_last bra done;
    sub.s32 depth_, depth_, 1;
    {
        .param .b32 a, b, c;
        st.param.b32 [a], depth_;
        st.param.b32 [b], offset_;
        call (c), descend, (a, b);
        ld.param.b32 below, [c];
    }
done:
    ld.local.b32 own, [kept+1020];
    add.s32 own, own, below;
    st.param.b32 [sum], own;
    ret;
}
.visible .entry recurse(.param .b64 total, .param .b32 depth, .param .b32 offset) {
    .reg .b32 word;
    .reg .b64 at;
    .param .b32 a, b, c;
    ld.param.b32 word, [depth];
    st.param.b32 [a], word;
    ld.param.b32 word, [offset];
    st.param.b32 [b], word;
    call (c), descend, (a, b);
    ld.param.b32 word, [c];
    ld.param.b64 at, [total];
    red.global.add.s32 [at], word;
    ret;
}
.visible .entry allocate(.param .b64 total, .param .b32 bytes, .param .b32 offset) {
    .reg .b32 word;
    .reg .b64 size, start, at;
    ld.param.u32 size, [bytes];
    alloca.u64 start, size;
    add.s64 at, start, size;
    st.local.b32 [at+-4], 7;
    ld.param.u32 at, [offset];
    add.s64 at, start, at;
    ld.local.b32 word, [at];
    ld.param.b64 at, [total];
    red.global.add.s32 [at], word;
    ret;
}
)";

static const int THREADS = 40;

static CUfunction stack_kernel(const char* name) {
    CUmodule module = GET(CUmodule, cuModuleLoadData(&out, PTX));
    return GET(CUfunction, cuModuleGetFunction(&out, module, name));
}

static int run(CUfunction function, int size, int offset) {
    CUdeviceptr total = new_number();
    OK(launch(function, {1, THREADS}, nullptr, total, size, offset));
    return number_at(total) / THREADS;
}

TEST(recursion_may_use_the_whole_limit) {
    CUfunction recurse = stack_kernel("recurse");
    OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 8 << 10));
    EQUAL(run(recurse, 5, 1020), 15);
    OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 80 << 10));
    EQUAL(run(recurse, 70, 1020), 70 * 71 / 2);
}

TEST(alloca_may_use_the_whole_limit) {
    OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 80 << 10));
    EQUAL(run(stack_kernel("allocate"), 79 << 10, (79 << 10) - 4), 7);
}

TEST(an_overflow_is_a_fault) {
    OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 40 << 10));
    OK(launch(stack_kernel("recurse"), {1, THREADS}, nullptr, new_number(), 1 << 30, 1020));
    REFUSED(ILLEGAL_ADDRESS, cuCtxSynchronize());
}
