# shellcheck shell=bash disable=SC2034
# bin/python.
debian=(python3-venv)
summary="NVIDIA's Warp 1.20 from PyPI"

install_into() { from_pypi "$1" 'warp-lang==1.20.*'; }
