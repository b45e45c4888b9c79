"""Lets JAX use anywarp's devices. What the user has set stays as it is.

`anywarp run` puts this on the path as `jax_plugins.anywarp`, which JAX calls as it starts.
"""

import os
import pkgutil
from importlib import import_module

XLA_FLAGS = {
    # XLA otherwise hands the driver machine code alone.
    "xla_gpu_generate_line_info": "true",
    # Timing each candidate would compile them all.
    "xla_gpu_autotune_level": "0",
}
MEMORY_SETTINGS = [
    "XLA_PYTHON_CLIENT_PREALLOCATE",
    "XLA_PYTHON_CLIENT_MEM_FRACTION",
    "XLA_CLIENT_MEM_FRACTION",
]


def initialize() -> None:
    plugins = pkgutil.iter_modules(import_module("jax_plugins").__path__)
    if not any(plugin.name.startswith("xla_cuda") for plugin in plugins):
        return

    # JAX passes over CUDA unless a file such as /dev/nvidia0 exists, and no setting changes that.
    vars(import_module("jax._src.hardware_utils"))["has_visible_nvidia_gpu"] = lambda: True

    own = os.environ.get("XLA_FLAGS", "").strip()
    names_a_file = own and not own.startswith("-")
    if not names_a_file:
        added = [f"--{name}={value}" for name, value in XLA_FLAGS.items() if name not in own]
        os.environ["XLA_FLAGS"] = " ".join([own, *added]).strip()

    # It would ask for three quarters of the memory, which the host needs too. The variable would
    # come too late where CUDA's plugin has been called before this one.
    config, options = import_module("jax").config, "jax_pjrt_client_create_options"
    if not any(map(os.environ.get, MEMORY_SETTINGS)) and not config.values.get(options, True):
        config.update(options, {"preallocate": False})
