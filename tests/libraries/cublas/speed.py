"""Times levels 1 to 3 beside a peer on the same memory, and prints our time over the peer's."""

import argparse
import ctypes
import time
from ctypes import byref, c_char, c_float, c_int, c_size_t, c_void_p

import numpy as np
from harness.device import cuda, made

from . import header
from .cases import CHOICES
from .library import Library

LONG, WIDE, SQUARE = {"n": 1 << 22}, {"n": 2048}, {"n": 1024}
JOBS = [
    *((name, LONG) for name in ("Saxpy", "Sscal", "Scopy", "Srot", "Sdot", "Snrm2", "Isamax")),
    *((name, {"n": 1000}) for name in ("Saxpy", "Sdot")),
    *((name, WIDE) for name in ("Sger", "Ssyr2", "Ssymv", "Sspmv", "Strmv", "Strsv")),
    *((name, WIDE | {"trans": "T"}) for name in ("Strmv", "Strsv")),
    *((name, {"n": 100000, "k": 8, "lda": 17}) for name in ("Sgbmv", "Ssbmv", "Stbsv")),
    *((name, SQUARE) for name in ("Ssymm", "Ssyrk", "Ssyr2k", "Strmm", "Strsm")),
    ("Strsm", SQUARE | {"side": "R"}),
    ("Strsm", {"n": 100}),
]
ELEMENTS = 1 << 22


def arguments(function, settings, memory):
    """By name. The matrices hold small numbers, and a triangle's diagonal is ones."""
    n = settings["n"]
    values = dict.fromkeys(("m", "k", "lda", "ldb", "ldc"), n) | {"incx": 1, "incy": 1, "kl": 8}
    values |= {"ku": 8, "side": "L", "uplo": "L", "trans": "N", "diag": "U"} | settings | memory
    values |= {"alpha": 1.0, "beta": 0.5, "c": 0.6, "s": 0.8, "AP": memory["A"]}
    if function.family == "scal":
        values["alpha"] = -1.0
    elif function.family in ("ger", "syr2"):
        values["alpha"] = 1e-3
    return {name: values[name] for name in function.parameters if name in values}


def by_cublas(blas, function, values):
    def convert(name, value):
        if name in CHOICES:
            return CHOICES[name].index(value)
        return byref(c_float(value)) if isinstance(value, float) else value

    converted = [convert(*it) for it in values.items()]
    converted += [byref(c_int())] * ("result" in function.parameters)
    call = getattr(blas, function.name.removeprefix("cublas"))
    return lambda: call(blas.handle, *converted)


def by_fortran(library, function, values):
    def convert(value):
        kind = {int: c_int, float: c_float, str: lambda it: c_char(it.encode())}.get(type(value))
        return byref(kind(value)) if kind else value

    converted = [convert(it) for it in values.values()]
    call = library[function.name.removeprefix("cublas").removesuffix("_v2").lower() + "_"]
    return lambda: call(*converted) * 0


def seconds(call, reset, blas):
    """For one call in a run of five, at best."""
    times = []
    for _ in range(4):
        reset()
        start = time.perf_counter()
        assert not any(call() for _ in range(5))
        blas.wait()
        times.append((time.perf_counter() - start) / 5)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("include", help="the folder of NVIDIA's headers")
    parser.add_argument("peer", help="OpenBLAS's library, or on NVIDIA's hardware their cuBLAS")
    parser.add_argument("--ours", default="libcublas.so.13")
    parser.add_argument("--only", default="", help="part of the functions' names")
    options = parser.parse_args()
    functions = header.functions(options.include)
    ours = Library(options.ours, functions, False)
    if "cublas" in options.peer:
        peer, by_peer = Library(options.peer, functions, True), by_cublas
    else:
        peer, by_peer = ctypes.CDLL(options.peer), by_fortran
    memory = {name: made(cuda.cuMemAlloc_v2, c_size_t(4 * ELEMENTS)) for name in "ABCxy"}

    def reset():
        bits = int(np.float32(1e-4).view(np.uint32))
        for address in memory.values():
            cuda.cuMemsetD32_v2(c_void_p(address.value), bits, c_size_t(ELEMENTS))
        ours.wait()

    for name, settings in JOBS:
        if options.only in name:
            function = functions[f"cublas{name}_v2"]
            values = arguments(function, settings, memory)
            calls = by_cublas(ours, function, values), by_peer(peer, function, values)
            own, other = (seconds(call, reset, ours) for call in calls)
            label = " ".join(f"{key}={value}" for key, value in settings.items())
            print(f"{name:7}{label:22}{own * 1e6:9.0f} µs{other * 1e6:9.0f} µs{own / other:6.1f}")


if __name__ == "__main__":
    main()
