# shellcheck shell=bash disable=SC2034
# A peer for scripts/bench-transforms, and for nothing else.
summary='FFTW 3.3.11 from conda-forge'

install_into() { from_conda_forge "$1" fftw=3.3.11; }
