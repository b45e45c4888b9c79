"""The functions that need no generator."""

from ctypes import byref, c_double, c_int, c_size_t, c_void_p, string_at

import numpy as np
from harness.device import WEIGHTS

from .cases import MEANS
from .script import checksum, fetch


def directions(library, bits, set_):
    vectors = c_void_p()
    status = getattr(library, f"GetDirectionVectors{bits}")(byref(vectors), set_)
    return [status or checksum(string_at(vectors, 20000 * bits * bits // 8))]


def histogram(library, mean):
    """What `curand_discrete` reads in a program's own kernel."""
    distribution = c_void_p()
    if status := library.CreatePoissonDistribution(c_double(mean), byref(distribution)):
        return [status]
    top = fetch(distribution.value, 6, np.uint64)
    words = [top[5], *top[3:5].view(np.float64)]
    if top[1]:
        shifted = fetch(int(top[1]), 3, np.uint64)
        shift, length = shifted[2:].view(np.uint32)
        limits, _, aliases = map(int, fetch(int(shifted[0]), 3, np.uint64))
        total = (fetch(limits, length, np.float64) * WEIGHTS[:length]).sum()
        words += [shift, length, checksum(fetch(aliases, length, np.uint32)), f"{total:.17g}~1e-9"]
    return [*words, library.DestroyDistribution(distribution)]


def without_generator(library):
    arena, four = library.arena, c_size_t(4)
    return [
        library.DestroyGenerator(None),
        library.DestroyDistribution(None),
        library.SetStream(None, None),
        library.SetPseudoRandomGeneratorSeed(None, four),
        library.SetGeneratorOffset(None, four),
        library.SetGeneratorOrdering(None, 101),
        library.SetQuasiRandomGeneratorDimensions(None, 4),
        library.GenerateSeeds(None),
        library.Generate(None, arena, four),
        library.GenerateUniform(None, arena, four),
    ]


def version(library):
    number = c_int()
    statuses = [library.GetVersion(byref(number))]
    words = [number.value]
    for part in range(4):
        statuses.append(library.GetProperty(part, byref(number)))
        words.append(number.value)
    return statuses + words[:4]


def cases():
    for bits, sets in ((32, (0, 101, 103)), (64, (0, 101, 103))):
        yield from ((f"directions {bits} {it}", directions, (bits, it)) for it in sets)
    yield from ((f"histogram {it}", histogram, (it,)) for it in (*MEANS, 0, -1, 400001))
    yield "version", version, ()
    yield "no generator", without_generator, ()
