# shellcheck shell=bash disable=SC2034
# include/, and lib/stubs/ to link against. The libraries themselves are not downloaded.
summary='the headers of cuBLAS 13.1 and cuBLASLt from conda-forge'

install_into() {
    from_conda_forge "$1" --no-deps libcublas-dev=13.1.0
    ln -s targets/x86_64-linux/include "$1/include"
    ln -s ../targets/x86_64-linux/lib/stubs "$1/lib/stubs"
}
