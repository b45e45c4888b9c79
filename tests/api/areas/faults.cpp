// A kernel that fails spoils its context, and only that.
#include "../support/fixtures.h"

TEST(a_trap_fails_every_later_call) {
    CUdeviceptr number = new_number(), more;
    CUstream idle = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent event = new_event();
    kernel("append_digit");
    OK(launch(kernel("trap"), {}, nullptr));
    REFUSED(LAUNCH_FAILED, cuCtxSynchronize());
    REFUSED(LAUNCH_FAILED, cuCtxSynchronize());
    REFUSED(LAUNCH_FAILED, cuMemAlloc(&more, 4));
    REFUSED(LAUNCH_FAILED, cuMemsetD32(number, 0, 1));
    REFUSED(LAUNCH_FAILED, cuStreamQuery(idle));
    REFUSED(LAUNCH_FAILED, cuEventQuery(event));
    REFUSED(LAUNCH_FAILED, cuMemFree(number));
    REFUSED(LAUNCH_FAILED, cuEventDestroy(event));
    REFUSED(LAUNCH_FAILED, cuStreamDestroy(idle));
    EQUAL(attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE), 32);
}

// NVIDIA's driver needs a new process.
TEST(a_reset_ends_a_fault) {
    NEEDS(is_anywarp());
    OK(launch(kernel("trap"), {}, nullptr));
    REFUSED(LAUNCH_FAILED, cuCtxSynchronize());
    OK(cuDevicePrimaryCtxReset(0));
    GET(CUcontext, cuDevicePrimaryCtxRetain(&out, 0));
    EQUAL(number_at(new_number(3)), 3);
}

TEST(a_failed_assertion_has_its_own_code) {
    OK(launch(kernel("assert_positive"), {}, nullptr, 1));
    OK(cuCtxSynchronize());
    OK(launch(kernel("assert_positive"), {}, nullptr, 0));
    REFUSED(ASSERT, cuStreamSynchronize(nullptr));
}

TEST(after_a_fault_callbacks_are_told_and_host_functions_dropped) {
    CUfunction trap = kernel("trap");
    CUstream stream = new_stream();
    static volatile CUresult told = CUDA_SUCCESS;
    int number = 0;
    Gate gate(stream);
    OK(launch(trap, {}, stream));
    OK(cuLaunchHostFunc(stream, append_nine, &number));
    OK(cuStreamAddCallback(stream, [](CUstream, CUresult code, void*) { told = code; }, nullptr, 0));
    gate.open();
    REFUSED(LAUNCH_FAILED, cuStreamSynchronize(stream));
    while (told == CUDA_SUCCESS) usleep(1000);
    EQUAL(+told, CUDA_ERROR_LAUNCH_FAILED);
    EQUAL(number, 0);
}

TEST(a_fault_ends_what_waits_in_other_streams) {
    CUfunction trap = kernel("trap"), await_flag = kernel("await_flag");
    CUstream gated = new_stream(CU_STREAM_NON_BLOCKING), follower = new_stream(CU_STREAM_NON_BLOCKING);
    CUstream spinning = new_stream(CU_STREAM_NON_BLOCKING), failing = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent event = new_event();
    int* number = allocate_pinned(1);
    volatile int* flags = allocate_pinned(2);
    warm_up();
    Gate never_opened(gated);
    OK(cuEventRecord(event, gated));
    OK(cuStreamWaitEvent(follower, event, 0));
    OK(launch(await_flag, {}, spinning, flags));
    for (CUstream stream : {gated, follower, spinning}) OK(append((CUdeviceptr)number, 1, stream));
    while (!flags[0]) usleep(1000);
    OK(launch(trap, {}, failing));
    REFUSED(LAUNCH_FAILED, cuCtxSynchronize());
    EQUAL(*number, 0);
}

TEST(a_fault_ends_a_wait_for_another_context) {
    NEEDS(is_anywarp());
    CUcontext own = current_context();
    CUfunction trap = kernel("trap");
    new_context();
    CUstream theirs = new_stream();
    CUevent event = new_event();
    Gate gate(theirs);
    OK(cuEventRecord(event, theirs));
    OK(cuCtxSetCurrent(own));
    CUstream follower = new_stream(CU_STREAM_NON_BLOCKING);
    OK(cuStreamWaitEvent(follower, event, 0));
    OK(launch(trap, {}, nullptr));
    REFUSED(LAUNCH_FAILED, cuStreamSynchronize(follower));
    gate.open();
    OK(cuEventSynchronize(event));
}

TEST(work_after_a_fault_is_dropped_and_its_streams_report_it) {
    CUfunction trap = kernel("trap");
    CUstream failing = new_stream(), follower = new_stream();
    CUevent event = new_event();
    CUdeviceptr seven = new_number(7);
    int* numbers = allocate_pinned(3);
    warm_up();
    Gate gate(failing);
    OK(launch(trap, {}, failing));
    OK(cuEventRecord(event, failing));
    OK(cuStreamWaitEvent(follower, event, 0));
    for (CUstream stream : {failing, follower}) {
        OK(append((CUdeviceptr)numbers, 1, stream));
        OK(cuMemsetD32Async((CUdeviceptr)(numbers + 1), 2, 1, stream));
        OK(cuMemcpyDtoHAsync(numbers + 2, seven, 4, stream));
    }
    gate.open();
    REFUSED(LAUNCH_FAILED, cuStreamSynchronize(follower));
    usleep(20000);
    EQUAL(Ints(numbers, numbers + 3), Ints(3));
}

TEST(an_event_that_is_long_complete_reports_a_fault) {
    NEEDS(is_anywarp());
    CUfunction trap = kernel("trap");
    CUevent event = new_event();
    OK(cuEventRecord(event, nullptr));
    OK(cuEventSynchronize(event));
    OK(launch(trap, {}, new_stream(CU_STREAM_NON_BLOCKING)));
    while (cuEventQuery(event) == CUDA_SUCCESS) usleep(1000);
    REFUSED(LAUNCH_FAILED, cuEventQuery(event));
}

TEST_BEFORE_INIT(blocking_launches_report_their_own_fault) {
    setenv("CUDA_LAUNCH_BLOCKING", "1", true);
    OK(cuInit(0));
    new_context();
    int* number = allocate_pinned(1);
    OK(append((CUdeviceptr)number, 7, new_stream()));
    EQUAL(*number, 7);
    CUfunction trap = kernel("trap");
    RETURNS(CUDA_ERROR_LAUNCH_FAILED, launch(trap, {}, nullptr));
}
