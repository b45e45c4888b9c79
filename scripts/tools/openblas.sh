# shellcheck shell=bash disable=SC2034
summary='OpenBLAS 0.3.34 from conda-forge'

install_into() { from_conda_forge "$1" openblas=0.3.34; }
