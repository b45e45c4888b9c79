//! What a test may ask of the mock, through functions that it finds with `dlsym`.

use crate::gpu::GPU;

/// The bytes of the card's own memory that Intel's driver holds, for the program and for itself.
#[unsafe(no_mangle)]
extern "C" fn mock_gpu_memory_bytes() -> u64 {
    GPU.lock().memory.device_bytes()
}

/// How many kernels have run, among them those with which Intel's driver copies and fills.
#[unsafe(no_mangle)]
extern "C" fn mock_gpu_kernels() -> u64 {
    GPU.lock().counts.kernels
}

/// How many commands the copy engines have run.
#[unsafe(no_mangle)]
extern "C" fn mock_gpu_blits() -> u64 {
    GPU.lock().counts.blits
}

/// While they are held, no kernel ends.
#[unsafe(no_mangle)]
extern "C" fn mock_gpu_hold_kernels(are_held: bool) {
    GPU.lock().holds_kernels = are_held;
}

/// Bans every queue, as the kernel driver does when it resets the GPU.
#[unsafe(no_mangle)]
extern "C" fn mock_gpu_lose_device() {
    GPU.lock().is_lost = true;
}
