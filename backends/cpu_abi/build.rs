fn main() -> std::io::Result<()> {
    anywarp_build_id::emit(["src", "../cpu_codegen/src", "../../ptx_frontend"])
}
