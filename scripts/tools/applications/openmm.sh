# shellcheck shell=bash disable=SC2034
# bin/python.
summary='OpenMM 8.6.1 for CUDA 13.0 from conda-forge'

install_into() { CONDA_OVERRIDE_CUDA=13.0 from_conda_forge "$1" openmm=8.6.1 cuda-version=13.0; }
