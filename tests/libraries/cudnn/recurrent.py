"""Recurrent networks: inference, training, and both gradients."""

import itertools
from ctypes import byref, c_float, c_int, c_size_t, c_void_p

import numpy as np
from harness.device import ARENA, cuda, made
from harness.elements import F16, F32, F64, I32

from .tensors import CODES, Tensor, answer, ints, sums

CELLS = {"ReLU": 0, "tanh": 1, "LSTM": 2, "GRU": 3}


class Network:
    cell, type, inputs, hidden, projected, layers, directions = "LSTM", F32, 5, 12, None, 1, 1
    lengths, bias, dropout, stateless = (4, 4, 4), 2, 0, False

    def __init__(self, dnn, **settings):
        self.__dict__ |= settings
        self.dnn, self.output = dnn, self.projected or self.hidden
        dropout, self.descriptor = made(dnn.CreateDropoutDescriptor), made(dnn.CreateRNNDescriptor)
        states = (dnn.workspace, ARENA) if self.dropout else (None, 0)
        dnn.SetDropoutDescriptor(dropout, dnn.handle, c_float(self.dropout), *states, 42)
        dnn.RestoreDropoutDescriptor(dropout, dnn.handle, c_float(self.dropout), *states, 0)
        kind = (
            0,
            CELLS[self.cell],
            self.bias,
            self.directions - 1,
            0,
            CODES[self.type],
            CODES[sums(self.type)],
            3,
        )
        sizes = (self.inputs, self.hidden, self.output, self.layers)
        self.status = dnn.SetRNNDescriptor_v8(self.descriptor, *kind, *sizes, dropout, 0)
        self.start, size = (dnn.handle, self.descriptor), c_size_t(0)
        dnn.GetRNNWeightSpaceSize(*self.start, byref(size))
        self.weight_bytes = size.value

    def sequences(self, memory, width, *names):
        descriptor, shape = (
            made(self.dnn.CreateRNNDataDescriptor),
            (max(self.lengths), len(self.lengths), width),
        )
        self.dnn.SetRNNDataDescriptor(
            descriptor, CODES[self.type], 1, *shape, ints(self.lengths), None
        )
        return descriptor, *(
            Tensor(memory, name, self.type, (sum(self.lengths), width)).address for name in names
        )

    def states(self, memory, width, *names):
        shape = (self.layers * self.directions, len(self.lengths), width)
        tensors = [Tensor(memory, name, self.type, shape) for name in names]
        return tensors[0].describe(self.dnn), *(
            None if self.stateless else it.address for it in tensors
        )


def run(dnn, memory, **settings):
    net = Network(dnn, **settings)
    if net.status:
        return ["refused", net.status]
    count = (net.weight_bytes // net.type.size(),)
    w, dw = (
        (net.weight_bytes, Tensor(memory, name, net.type, count, times=0.5).address)
        for name in ("w", "dw")
    )
    xs, x, dx = net.sequences(memory, net.inputs, "x", "dx")
    ys, y, dy, inferred = net.sequences(memory, net.output * net.directions, "y", "dy", "inferred")
    hs, hx, hy, dhy, dhx = net.states(memory, net.output, "hx", "hy", "dhy", "dhx")
    cs, cx, cy, dcy, dcx = net.states(memory, net.hidden, "cx", "cy", "dcy", "dcx")
    lengths, sizes = memory.put("lengths", I32, net.lengths), [c_size_t(0) for _ in range(3)]
    dnn.GetRNNTempSpaceSizes(*net.start, 0, xs, byref(sizes[0]), None)
    dnn.GetRNNTempSpaceSizes(*net.start, 1, xs, byref(sizes[1]), byref(sizes[2]))
    rooms = [(it, made(cuda.cuMemAlloc_v2, c_size_t(it.value + 1))) for it in sizes]
    work, spaces = rooms[0], (*rooms[1], *rooms[2])
    words = answer(
        memory,
        (
            dnn.RNNForward,
            *net.start,
            0,
            lengths,
            xs,
            x,
            ys,
            inferred,
            hs,
            hx,
            None,
            cs,
            cx,
            None,
            *w,
            *work,
            0,
            None,
        ),
        (dnn.RNNForward, *net.start, 1, lengths, xs, x, ys, y, hs, hx, hy, cs, cx, cy, *w, *spaces),
        (
            dnn.RNNBackwardData_v8,
            *net.start,
            lengths,
            ys,
            y,
            dy,
            xs,
            dx,
            hs,
            hx,
            dhy,
            dhx,
            cs,
            cx,
            dcy,
            dcx,
            *w,
            *spaces,
        ),
        (dnn.RNNBackwardWeights_v8, *net.start, 0, lengths, xs, x, hs, hx, ys, y, *dw, *spaces),
    )
    for _, address in rooms:
        cuda.cuMemFree_v2(address)
    return check_dropout(memory) if "expected" in settings else words


def check_dropout(memory):
    """Without biases or states a ReLU network is linear in its input's size, whatever it drops. So
    the two products are equal only if the backward pass drops what the forward pass did."""
    _, numbers = memory.numbers()
    assert not np.allclose(numbers["y"], numbers["inferred"])
    assert numbers["y"].any()
    np.testing.assert_allclose(numbers["dy"] @ numbers["y"], numbers["dx"] @ numbers["x"], 1e-9)
    return ["as computed"]


def places(dnn, _, **settings):
    """Of the weights, which programs save as one block."""
    net, base = Network(dnn, layers=2, directions=2, **settings), dnn.workspace.value
    yield net.weight_bytes
    for layer, part in itertools.product((0, 1, 3, 4), (0, 1, 4, 5, 8, 9)):
        found = [(made(dnn.CreateTensorDescriptor), c_void_p(1)) for _ in range(2)]
        outputs = itertools.chain(*((tensor, byref(address)) for tensor, address in found))
        if status := dnn.GetRNNWeightParams(
            *net.start, layer, net.weight_bytes, base, part, *outputs
        ):
            yield f"{layer}.{part}:{status}"
            continue
        for tensor, address in found:
            rank, shape, strides = c_int(-1), ints([0] * 3), ints([0] * 3)
            dnn.GetTensorNdDescriptor(tensor, 3, byref(c_int()), byref(rank), shape, strides)
            yield f"{layer}.{part}:{address.value and address.value - base}:" + "x".join(
                map(str, shape[: rank.value])
            )


def cases():
    deep = {"layers": 2, "directions": 2, "lengths": (5, 3, 3, 1)}
    for cell in CELLS:
        yield f"recurrent {cell}", run, {"cell": cell}
        yield f"recurrent {cell} deep", run, deep | {"cell": cell}
        yield f"recurrent {cell} places", places, {"cell": cell}
    for cell, bias in itertools.product(("LSTM", "GRU"), (0, 1, 3)):
        yield f"recurrent {cell} bias mode {bias}", run, {"cell": cell, "bias": bias}
        yield f"recurrent {cell} places with bias mode {bias}", places, {"cell": cell, "bias": bias}
    yield "recurrent projected", run, deep | {"projected": 7}
    yield "recurrent projected places", places, {"projected": 7}
    yield "recurrent wide", run, {"hidden": 70, "inputs": 33, "lengths": (2,)}
    yield "recurrent stateless", run, deep | {"stateless": True}
    yield "recurrent all dropped", run, {"layers": 2, "dropout": 1}
    linear = {"cell": "ReLU", "type": F64, "bias": 0, "stateless": True, "layers": 3}
    yield "recurrent dropout", run, deep | linear | {"dropout": 0.3, "expected": True}
    yield from ((f"recurrent {it.name}", run, {"type": it}) for it in (F16, F64))
    wrong = [
        {"hidden": 0},
        {"layers": 0},
        {"projected": 13},
        {"cell": "GRU", "projected": 7},
        {"bias": 9},
    ]
    yield from (
        (f"recurrent with {' '.join(f'{k} {v}' for k, v in it.items())}", run, it) for it in wrong
    )
