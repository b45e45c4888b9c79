"""Plays JAX as it starts, with one plugin of its own, and prints what ours has changed."""

import importlib
import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

values = {"jax_pjrt_client_create_options": None}
hardware = SimpleNamespace(has_visible_nvidia_gpu=lambda: False)
sys.modules["jax"] = SimpleNamespace(
    config=SimpleNamespace(values=values, update=values.__setitem__)
)
sys.modules["jax._src.hardware_utils"] = hardware

with tempfile.TemporaryDirectory() as packages:
    Path(packages, "jax_plugins").mkdir()
    Path(packages, "jax_plugins", sys.argv[1] + ".py").touch()
    sys.path.append(packages)
    importlib.import_module("jax_plugins.anywarp").initialize()
print(hardware.has_visible_nvidia_gpu(), os.environ.get("XLA_FLAGS"), *values.values(), sep="\n")
