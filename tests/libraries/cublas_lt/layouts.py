"""Descriptors of matrices, their attributes, and the 8-bit floats."""

import struct
from ctypes import c_void_p

import numpy as np
from harness.device import made
from harness.elements import Type

COL, ROW, COL32, COL4_4R2_8C, COL32_2R_4R4 = range(5)
# The rows of a tile of 32 columns.
TILE_ROWS = {COL32: 1, COL4_4R2_8C: 8, COL32_2R_4R4: 32}

# Each attribute's number, and its format for `struct`.
LAYOUT = {
    "type": (0, "i"),
    "order": (1, "i"),
    "rows": (2, "q"),
    "columns": (3, "q"),
    "ld": (4, "q"),
} | {"batches": (5, "i"), "stride": (6, "q"), "plane": (7, "q"), "batch_mode": (8, "i")}
MATMUL = (
    {"compute": (0, "i"), "scale": (1, "i"), "pointer_mode": (2, "i"), "transa": (3, "i")}
    | {"transb": (4, "i"), "transc": (5, "i"), "fill": (6, "i"), "epilogue": (7, "i")}
    | {"bias": (8, "q"), "bias_stride": (10, "q"), "aux": (11, "q"), "aux_ld": (12, "q")}
    | {"aux_stride": (13, "q"), "alpha_stride": (14, "q"), "sm_count": (15, "i")}
    | {"a_scale": (17, "q"), "b_scale": (18, "q"), "c_scale": (19, "q"), "d_scale": (20, "q")}
    | {"amax": (21, "q"), "aux_type": (22, "i"), "aux_scale": (23, "q"), "aux_amax": (24, "q")}
    | {"fast": (25, "b"), "bias_type": (26, "i"), "a_mode": (31, "i"), "b_mode": (32, "i")}
    | {"c_mode": (33, "i"), "d_mode": (34, "i"), "aux_mode": (35, "i"), "out_scale": (36, "q")}
    | {"out_mode": (37, "i")}
)
TRANSFORM = {"scale": (0, "i"), "pointer_mode": (1, "i"), "transa": (2, "i"), "transb": (3, "i")}


class Float8(Type):
    def values(self):
        exponent_bits = int(self.name[1])
        mantissa_bits, bias = 7 - exponent_bits, 2 ** (exponent_bits - 1) - 1
        exponent, mantissa = np.divmod(np.arange(128), 2**mantissa_bits)
        size = (mantissa / 2**mantissa_bits + (exponent > 0)) * 2.0 ** (exponent.clip(1) - bias)
        size[127 if exponent_bits == 4 else 124 :] = np.nan
        return np.concatenate([size, -size])

    def encode(self, numbers):
        distances = np.nan_to_num(np.abs(numbers[:, None] - self.values()), nan=np.inf)
        return np.where(np.isnan(numbers), 127, distances.argmin(1)).astype(np.uint8).tobytes()

    def decode(self, data):
        return self.values()[np.frombuffer(data, np.uint8)]


E4M3, E5M2 = Float8("e4m3", 28, np.uint8, 2**-4), Float8("e5m2", 29, np.uint8, 2**-3)


def set_all(setter, descriptor, table, values):
    """The statuses of those that are refused."""
    statuses = []
    for name, value in values.items():
        number, format_ = table[name]
        data = struct.pack(format_, value)
        if status := setter(descriptor, number, data, len(data)):
            statuses.append(f"{name} refused {status}")
    return statuses


class Matrix:
    """The layout of an operand."""

    def __init__(self, type_, rows, columns, order=COL, padding=0, batches=1):
        if order in TILE_ROWS:
            height = TILE_ROWS[order]
            ld, lines = 32 * height * (-(-rows // height) + bool(padding)), -(-columns // 32)
        else:
            length, lines = (rows, columns) if order == COL else (columns, rows)
            ld = max(length, 1) + padding
        self.type, self.span = type_, ld * lines + 16 * bool(padding)
        self.attributes = {"type": type_.code, "order": order, "rows": rows, "columns": columns}
        self.attributes |= {"ld": ld, "batches": batches, "stride": self.span * (batches > 1)}
        self.count = self.span * batches * type_.parts

    def describe(self, lt, changes):
        """The descriptor, and what was refused."""
        values = self.attributes | changes
        shape = (values.pop(name) for name in ("type", "rows", "columns", "ld"))
        layout = made(lt.MatrixLayoutCreate, *shape)
        refused = (
            set_all(lt.MatrixLayoutSetAttribute, layout, LAYOUT, values)
            if layout
            else ["no layout"]
        )
        return layout or c_void_p(), refused
