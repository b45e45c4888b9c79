# shellcheck shell=bash disable=SC2034
# lib/ holds the loader, driver and compiler of intel-gpu, which any program here can load.
debian=(python3)
summary="a copy of Intel's driver that this system's C library can load"

install_into() {
    local from=$ANYWARP_TOOLS/intel-gpu/lib
    [[ -d $from ]] || die "install intel-gpu first"
    mkdir -p "$1/lib"
    cp --dereference "$from"/lib{ze_*.so.1,ig*.so.{2,12},opencl-clang.so.*,stdc++.so.6,gcc_s.so.1} "$1/lib"
    python3 "$ROOT/scripts/lib/older_c_library.py" "$1"/lib/*
}
