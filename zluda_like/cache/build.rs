fn main() -> std::io::Result<()> {
    anywarp_build_id::emit(["src", "../../Cargo.lock", "../../backends", "../../ptx_frontend"])
}
