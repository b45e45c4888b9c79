"""NumPy's answers, for cases that the H100 declines, or in which NVIDIA's library crashes or accepts
what its manual forbids."""

import numpy as np

from .layouts import COL, COL4_4R2_8C, COL32, ROW

INVALID, UNSUPPORTED = 7, 15


def indices(matrix, op):
    """Where each element lies, by batch, row and column. The tiles are the manual's."""
    it = matrix.attributes
    batch, row, column = np.indices((it["batches"], it["rows"], it["columns"]))
    strip, within = column // 32 * it["ld"], column % 32
    if it["order"] in (COL, ROW):
        place = row + column * it["ld"] if it["order"] == COL else column + row * it["ld"]
    elif it["order"] == COL32:
        place = strip + row * 32 + within
    elif it["order"] == COL4_4R2_8C:
        place = (
            strip
            + row // 8 * 256
            + row % 2 * 128
            + within // 4 * 16
            + row % 8 // 2 * 4
            + within % 4
        )
    else:
        place = (
            strip
            + row // 32 * 1024
            + ((row % 8 // 2 * 4 + row % 32 // 8) * 2 + row % 2) * 32
            + within
        )
    place = place + batch * it["stride"]
    return place if op == "N" else place.swapaxes(1, 2)


class Check:
    """Compares what a call has written with what it should have."""

    def __init__(self, memory):
        self.memory, self.wanted = memory, {}
        self.given = {
            name: (type_, type_.decode(data)) for name, type_, data, _, _ in memory.buffers
        }

    def numbers(self, name):
        return self.given[name][1]

    def matrix(self, name, matrix, op="N"):
        return self.numbers(name)[indices(matrix, op)]

    def expect(self, name, places, values):
        type_, numbers = self.given[name]
        whole = numbers.copy()
        whole[places] = values if type_.epsilon else values.round().clip(*limits(type_))
        self.wanted[name] = type_.decode(type_.encode(whole))

    def finish(self):
        changes = self.memory.changes()
        for name in changes.keys() | self.wanted.keys():
            found = changes.get(name, self.given[name])[1]
            np.testing.assert_array_equal(found, self.wanted.get(name), name)
        return ["as computed"]


def limits(type_):
    return np.iinfo(type_.stored).min, np.iinfo(type_.stored).max
