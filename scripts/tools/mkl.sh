# shellcheck shell=bash disable=SC2034
# A peer for scripts/bench --products, and for nothing else.
debian=(python3-venv)
summary="Intel's MKL 2026.2.0 from PyPI"

install_into() { from_pypi "$1" mkl==2026.2.0; }
