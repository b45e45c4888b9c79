//! Each kind of descriptor, as the program has filled it in.

use crate::attributes::descriptor;

pub const FILL_FULL: i32 = 2;
/// For a type that follows from the others.
pub const IMPLIED_TYPE: i32 = -1;

descriptor! {
    Layout[64] {
        0 data_type: i32 = 0,
        1 order: i32 = 0,
        2 rows: u64 = 0,
        3 columns: u64 = 0,
        4 leading: i64 = 0,
        5 batches: i32 = 1,
        6 batch_stride: i64 = 0,
        7 plane_offset: i64 = 0,
        8 batch_mode: u32 = 0,
    }
}

descriptor! {
    Matmul[256] {
        0 compute_type: i32 = 0,
        1 scale_type: i32 = 0,
        2 pointer_mode: i32 = 0,
        3 operation_a: i32 = 0,
        4 operation_b: i32 = 0,
        5 operation_c: i32 = 0,
        6 fill_mode: i32 = FILL_FULL,
        7 epilogue: u32 = 1,
        8 bias: u64 = 0,
        10 bias_stride: i64 = 0,
        11 aux: u64 = 0,
        12 aux_leading: i64 = 0,
        13 aux_stride: i64 = 0,
        14 alpha_stride: i64 = 0,
        15 _multiprocessors: i32 = 0,
        /// NVIDIA's library keeps it, and its header has no name for it.
        16 unnamed: i32 = 0,
        17 a_scale: u64 = 0,
        18 b_scale: u64 = 0,
        19 c_scale: u64 = 0,
        20 d_scale: u64 = 0,
        21 d_peak: u64 = 0,
        22 aux_type: i32 = IMPLIED_TYPE,
        23 aux_scale: u64 = 0,
        24 aux_peak: u64 = 0,
        25 fast_sums: i8 = 0,
        26 bias_type: i32 = IMPLIED_TYPE,
        31 a_scale_mode: i32 = 0,
        32 b_scale_mode: i32 = 0,
        33 c_scale_mode: i32 = 0,
        34 d_scale_mode: i32 = 0,
        35 aux_scale_mode: i32 = 0,
        36 out_scale: u64 = 0,
        37 out_scale_mode: i32 = 0,
        38 emulation: *const Emulation = std::ptr::null(),
    }
}

descriptor! {
    Transform[64] {
        0 scale_type: i32 = 0,
        1 pointer_mode: i32 = 0,
        2 operation_a: i32 = 0,
        3 operation_b: i32 = 0,
    }
}

descriptor! {
    /// Our one algorithm needs no workspace or alignment, and splits no sum.
    Preference[64] {
        0 _search_mode: u32 = 0,
        1 _workspace_bytes: u64 = 0,
        3 _reduction_schemes: u32 = 7,
        5 _alignment_a: u32 = 256,
        6 _alignment_b: u32 = 256,
        7 _alignment_c: u32 = 256,
        8 _alignment_d: u32 = 256,
        9 _waves: f32 = 0.0,
        12 implementations: u64 = u64::MAX,
    }
}

descriptor! {
    /// It allows emulation, which we never choose.
    Emulation[64] {
        0 _strategy: i32 = 0,
        1 _special_values: i32 = 0xffff,
        2 _mantissa_control: i32 = 0,
        3 _most_mantissa_bits: i32 = 0,
        4 _mantissa_offset: i32 = 0,
        5 mantissa_bits: u64 = 0,
    }
}
