# shellcheck shell=bash disable=SC2034
# bin/python, with PyTorch, Triton and transformers. PyPI's builds of PyTorch have no PTX.
debian=(gcc)
summary="PyTorch 2.10 for CUDA 12.9 from conda-forge (4 GB), and transformers from PyPI"

install_into() {
    # Triton compiles its launcher against the headers.
    CONDA_OVERRIDE_CUDA=12.9 from_conda_forge "$1" 'pytorch=2.10.0=cuda129*' python=3.13 pip numpy \
        cuda-cudart-dev_linux-64
    # The operator database needs expecttest and SciPy, and llama.cpp's converter the last two.
    "$1/bin/pip" install --quiet --no-cache-dir --root-user-action ignore \
        'transformers==4.57.*' expecttest scipy gguf sentencepiece
}
