# shellcheck shell=bash disable=SC2034
# gcc-12 with OpenMP offload to PTX, and the plugin through which its runtime calls libcuda.
debian=(gcc-12 gcc-12-offload-nvptx libgomp-plugin-nvptx1)
