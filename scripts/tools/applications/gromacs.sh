# shellcheck shell=bash disable=SC2034
# bin/gmx, and bin/python.
summary='GROMACS 2026.3 for CUDA 12.9 from conda-forge (2 GB)'

install_into() { CONDA_OVERRIDE_CUDA=12.9 from_conda_forge "$1" 'gromacs=2026.3=nompi_cuda*'; }
