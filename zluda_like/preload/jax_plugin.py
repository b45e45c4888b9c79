"""JAX finds this as `jax_plugins.anywarp` under `anywarp run`, and calls it as it starts."""

import os
from importlib import import_module

XLA_FLAGS = {
    # XLA otherwise hands the driver machine code alone.
    "xla_gpu_generate_line_info": "true",
    # Timing each candidate would compile them all.
    "xla_gpu_autotune_level": "0",
}


def initialize() -> None:
    # JAX passes over CUDA unless a file such as /dev/nvidia0 exists, and no setting changes that.
    vars(import_module("jax._src.hardware_utils"))["has_visible_nvidia_gpu"] = lambda: True
    own = os.environ.get("XLA_FLAGS", "")
    added = [f"--{name}={value}" for name, value in XLA_FLAGS.items() if name not in own]
    os.environ["XLA_FLAGS"] = " ".join([own, *added]).strip()
