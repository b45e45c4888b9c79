# shellcheck shell=bash
# Lays out what cargo built as the relocatable tree that users run.

# shellcheck source=scripts/lib/fronts.sh
source "$ROOT/scripts/lib/fronts.sh"

TARGET=$(realpath -m "${CARGO_TARGET_DIR:-$ROOT/target}")
# shellcheck disable=SC2034 # For the scripts that source this.
SHIPPED=(-p anywarp-cli -p anywarp-driver -p anywarp-cpu-codegen -p anywarp-preload -p anywarp-libraries -p anywarp-nvml)

need_rust() {
    command -v cargo >/dev/null || die "Rust is missing. Install it from https://rustup.rs and try again."
    "$ROOT/scripts/install-tools" llvm
    if [[ -z ${LLVM_SYS_221_PREFIX:-} && -d /usr/lib/llvm-22 ]]; then
        export LLVM_SYS_221_PREFIX=/usr/lib/llvm-22
    fi
}

# assemble_dist PROFILE: fills the profile's tree and sets DIST to it.
assemble_dist() {
    local built=$TARGET/${1/#dev/debug}
    DIST=$built/dist
    [[ $1 != release ]] || DIST=$TARGET/dist
    install -D --compare "$built/anywarp" "$DIST/bin/anywarp"
    install -D --compare "$built/anywarp-cpu-compiler" "$DIST/lib/anywarp/anywarp-cpu-compiler"
    install -D --compare "$built/libcuda.so" "$DIST/lib/anywarp/libcuda.so.1"
    install --compare "$built"/libanywarp_{preload,libraries}.so "$DIST/lib/anywarp"
    install -D --compare "$built/nvidia-smi" "$DIST/lib/anywarp/bin/nvidia-smi"
    install -D --compare -m 644 "$ROOT/zluda_like/preload/jax_plugin.py" "$DIST/lib/anywarp/python/jax_plugins/anywarp.py"
    ln -sfn libcuda.so.1 "$DIST/lib/anywarp/libcuda.so"
    build_fronts "$DIST/lib/anywarp"
}
