# shellcheck shell=bash disable=SC2034
# bin/llama-*, and bin/convert_hf_to_gguf.py.
summary='llama.cpp 7880 for CUDA 12.9 from conda-forge (700 MB)'

install_into() { CONDA_OVERRIDE_CUDA=12.9 from_conda_forge "$1" 'llama.cpp=7880=cuda129*'; }
