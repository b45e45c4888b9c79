use super::*;

fn with_analyses(kernel: &mut Kernel, pass: impl FnOnce(&mut Function, &Analyses) -> bool) {
    Analyses::new(kernel).pass("the pass", kernel, pass);
}

#[test]
fn each_pass_gives_what_its_files_expect() {
    anywarp_ir_files::check(
        env!("CARGO_MANIFEST_DIR"),
        &[
            ("by_lane", |k, _| with_analyses(k, |f, known| !by_lane::run(f, known).is_empty())),
            ("products", |k, _| _ = products::join(&mut k.function)),
            ("accumulators", |k, _| _ = accumulators::keep_in_memory(k)),
            ("adjacent", |k, _| with_analyses(k, adjacent::join)),
            ("two_way", |k, _| with_analyses(k, two_way::split)),
            ("whole_warps", |k, _| {
                with_analyses(k, |f, known| whole_warps::version(f, known, true))
            }),
            ("counters", |k, _| {
                structure::run(&mut k.function);
                counters::split(&mut k.function);
            }),
            ("pauses", |k, _| pauses::end_blocks_at_barriers(&mut k.function)),
        ],
    );
}
