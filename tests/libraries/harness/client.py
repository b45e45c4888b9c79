"""For libraries that are called without a header: their functions, and the run of their cases."""

import ctypes
import dataclasses
import random
import re
import sys
from ctypes import c_int64, c_size_t

import numpy as np

from .device import ARENA, Device, Memory, cuda, digest, made
from .samples import INTEGERS, draw


class Client(Device):
    """A library's functions, less their prefix. Every integer travels as 64 bits."""

    def __init__(self, soname, prefix):
        super().__init__()
        self.library, self.prefix = ctypes.CDLL(soname), prefix
        self.workspace = made(cuda.cuMemAlloc_v2, c_size_t(ARENA))
        self.handle = made(self.Create)

    def __getattr__(self, name):
        function = self.library[self.prefix + name]
        return lambda *words: function(
            *(c_int64(it) if isinstance(it, int) else it for it in words)
        )


class Operands(Memory):
    """The memory of one case, whose numbers depend only on its label."""

    def __init__(self, client, label):
        super().__init__(client)
        self.random = random.Random(label)

    def draw(self, count, pool=INTEGERS):
        return draw(pool, self.random, count)

    def numbers(self):
        """Each operand's, before the call and after it."""
        before = {name: type_.decode(data) for name, type_, data, _, _ in self.buffers}
        return before, before | {name: numbers for name, (_, numbers) in self.changes().items()}

    def words(self, rounded, epsilon=0):
        """`epsilon` is for results that NVIDIA's library computes more roughly than their type."""
        words = []
        for name, (type_, numbers) in self.changes().items():
            rough = dataclasses.replace(
                type_, epsilon=type_.epsilon and max(type_.epsilon, epsilon)
            )
            words += [name, digest(rough, numbers, rounded)]
        return words


def report(client, cases):
    """Runs the cases that match the second argument, and prints what each did.

    A case is a label, a function and its settings. Those with the setting `expected` have no answer
    from NVIDIA's hardware: they assert their own, and run only if the argument is `computed`.
    """
    np.seterr(all="ignore")
    pattern = "".join(sys.argv[2:3])
    for label, run, settings in cases:
        is_computed = "expected" in settings
        if is_computed if pattern == "computed" else not is_computed and re.search(pattern, label):
            print(f"{label}:", end=" ", flush=True)
            print(*run(client, Operands(client, label), **settings))
