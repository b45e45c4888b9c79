# shellcheck shell=bash disable=SC2034
# bin/python.
debian=(python3-venv)
summary='JAX 0.10.2 for CUDA 13 from PyPI (3 GB)'

install_into() { from_pypi "$1" 'jax[cuda13]==0.10.2'; }
