"""Convolutions and their gradients, through graphs and through the older functions."""

import itertools
from ctypes import byref, c_double, c_int, c_size_t, create_string_buffer

import numpy as np
from harness.device import ARENA, made
from harness.elements import BF16, F16, F32, F64
from numpy.lib.stride_tricks import as_strided

from .backend import CONVOLUTION_MODE, DATA_TYPE, DESCRIPTOR, DOUBLE, FLOAT, INT64, Graph, refusable
from .tensors import CODES, Tensor, answer, ints, scalar, sums, unread

SHAPES = {
    "plain": {},
    "one by one": {"window": (1, 1), "padding": (0, 0), "channels": (24, 40)},
    "strided": {"size": (12, 37), "stride": (2, 3), "padding": (0, 2)},
    "dilated": {"dilation": (2, 3), "stride": (2, 1), "window": (3, 2)},
    "grouped": {"groups": 3, "channels": (48, 9)},
    "depthwise": {"groups": 5, "channels": (5, 10)},
    "one line": {"size": (1, 70), "window": (1, 5), "padding": (0, 2), "images": 1},
    "flipped": {"mode": 0, "channels": (40, 3)},
    "volume": {"size": (4, 5, 6), "window": (2, 3, 2), "padding": (1, 0, 1), "stride": (2, 1, 2)},
}
DEPTHWISE = {"strided": {}, "dilated": {"mode": 0, "alpha": 2, "beta": -1}, "volume": {"type": F16}}
# Each direction: its name, its output, its kind of descriptor and the numbers of alpha, x, w and y.
DIRECTIONS = {
    "Forward": ("y", 10, (700, 704, 703, 705)),
    "BackwardData": ("x", 12, (706, 710, 709, 711)),
    "BackwardFilter": ("w", 11, (712, 716, 715, 717)),
}


class Convolution:
    type, layout, direction, images, channels, groups, mode = (
        F32,
        "first",
        "Forward",
        3,
        (4, 6),
        1,
        1,
    )
    size, window, padding, stride, dilation = (7, 9), (3, 3), (1, 1), (1, 1), (1, 1, 1)
    alpha, beta, wrong, captured = 1, 0, {}, False

    def __init__(self, memory, **settings):
        self.__dict__ |= settings
        self.dilation = self.dilation[: len(self.size)]
        axes = zip(self.size, self.window, self.padding, self.stride, self.dilation, strict=True)
        out = [
            (size + 2 * pad - gap * (window - 1) - 1) // step + 1
            for size, window, pad, step, gap in axes
        ]
        inputs, outputs = self.channels
        shapes = {"x": (self.images, inputs, *self.size), "y": (self.images, outputs, *out)}
        shapes["w"] = (outputs, inputs // self.groups, *self.window)
        for name, shape in (shapes | self.wrong).items():
            times = unread(self.beta) if name == DIRECTIONS[self.direction][0] else 1
            layout = "first" if (name, self.layout) == ("w", "gaps") else self.layout
            setattr(self, name, Tensor(memory, name, self.type, shape, layout, times=times))

    def add_to(self, graph, y):
        attributes = {100: (DATA_TYPE, CODES[sums(self.type)]), 101: (CONVOLUTION_MODE, self.mode)}
        attributes |= {
            106: (INT64, len(self.size)),
            102: (INT64, *self.dilation),
            103: (INT64, *self.stride),
        }
        settings = graph.build(1, attributes | dict.fromkeys((104, 105), (INT64, *self.padding)))
        _, kind, (alpha, *numbers) = DIRECTIONS[self.direction]
        real = DOUBLE if self.type is F64 else FLOAT
        attributes = {
            alpha: (real, self.alpha),
            alpha + 1: (real, self.beta),
            alpha + 2: (DESCRIPTOR, settings),
        }
        graph.add(
            kind,
            attributes | dict(zip(numbers, map(graph.tensor, (self.x, self.w, y)), strict=True)),
        )

    def describe(self, dnn):
        settings = made(dnn.CreateConvolutionDescriptor)
        arrays = map(ints, (self.padding, self.stride, self.dilation))
        dnn.SetConvolutionNdDescriptor(
            settings, len(self.size), *arrays, self.mode, CODES[sums(self.type)]
        )
        dnn.SetConvolutionGroupCount(settings, self.groups)
        dnn.SetConvolutionMathType(settings, 3)
        return settings

    def bias(self, memory):
        return Tensor(memory, "bias", self.type, (1, self.channels[1], 1, 1), self.layout)


@refusable
def as_graph(dnn, memory, **settings):
    case, graph = Convolution(memory, **settings), Graph(dnn)
    case.add_to(graph, case.y)
    execute, *arguments = call = graph.call()
    if case.captured:
        # NVIDIA's library loads its kernels in the first run, whose results are then overwritten.
        execute(*arguments)
        dnn.wait()
    return answer(memory, call, captured=case.captured)


@refusable
def fused(dnn, memory, **settings):
    """As PyTorch's `cudnn_convolution_add_relu` builds it."""
    case, graph = Convolution(memory, **settings), Graph(dnn)
    z = Tensor(memory, "z", case.type, case.y.shape, case.layout)
    product, added, biased = (Tensor(memory, None, F32, z.shape, case.layout) for _ in range(3))
    case.add_to(graph, product)
    graph.pointwise(0, added, product, z, alpha2=0.5)
    graph.pointwise(100, case.y, graph.pointwise(0, biased, added, case.bias(memory)))
    return answer(memory, graph.call())


def older(dnn, memory, **settings):
    case = Convolution(memory, **settings)
    x, w, y, described = (
        case.x.pair(dnn),
        case.w.as_filter(dnn),
        case.y.pair(dnn),
        case.describe(dnn),
    )
    first, second, output = {"y": (x, w, y), "x": (w, y, x), "w": (x, y, w)}[
        DIRECTIONS[case.direction][0]
    ]
    asked, name = (
        (dnn.handle, first[0], second[0], described, output[0]),
        "Convolution" + case.direction,
    )
    count, found, size = c_int(0), create_string_buffer(48), c_size_t(0)
    words = [getattr(dnn, f"Get{name}Algorithm_v7")(*asked, 1, byref(count), found), count.value]
    words.append(getattr(dnn, f"Get{name}WorkspaceSize")(*asked, 0, byref(size)))
    words.append(getattr(dnn, f"Get{name}AlgorithmMaxCount")(dnn.handle, byref(count)))
    words += [count.value, getattr(dnn, f"Find{name}Algorithm")(*asked, 1, byref(count), found)]
    spare = (output[0], dnn.workspace, 1, byref(count), found, None, 0)
    words += [
        getattr(dnn, f"Find{name}AlgorithmEx")(dnn.handle, *first, *second, described, *spare),
        count.value,
    ]
    alpha, beta = (scalar(memory, case.type, it) for it in (case.alpha, case.beta))
    arguments = (
        dnn.handle,
        alpha,
        *first,
        *second,
        described,
        0,
        dnn.workspace,
        ARENA,
        beta,
        *output,
    )
    return words + answer(memory, (getattr(dnn, name), *arguments))


def with_bias(dnn, memory, **settings):
    case, activation = Convolution(memory, **settings), made(dnn.CreateActivationDescriptor)
    dnn.SetActivationDescriptor(activation, 1, 0, c_double(0))
    z, bias = Tensor(memory, "z", case.type, case.y.shape, case.layout), case.bias(memory)
    gradient, (two, half) = case.bias(memory), (scalar(memory, case.type, it) for it in (2, 0.5))
    shape, described = ints([0] * 4), case.describe(dnn)
    x, w = case.x.pair(dnn), case.w.as_filter(dnn)
    dnn.GetConvolutionNdForwardOutputDim(described, x[0], w[0], 4, shape)
    forward = (
        dnn.handle,
        two,
        *x,
        *w,
        described,
        1,
        dnn.workspace,
        ARENA,
        half,
        *z.pair(dnn),
        *bias.pair(dnn),
    )
    return list(shape) + answer(
        memory,
        (dnn.ConvolutionBiasActivationForward, *forward, activation, *case.y.pair(dnn)),
        (dnn.ConvolutionBackwardBias, dnn.handle, two, *z.pair(dnn), half, *gradient.pair(dnn)),
    )


def depthwise(dnn, memory, expected, **settings):
    """Each of these has one output for each channel, and so takes no matrix product."""
    case, graph = Convolution(memory, **settings), Graph(dnn)
    case.add_to(graph, case.y)
    answer(memory, graph.call())
    before, after = memory.numbers()

    def shaped(numbers, name):
        tensor = getattr(case, name)
        return as_strided(numbers[name], tensor.shape, [8 * it for it in tensor.strides])

    x, w, y = (shaped(before, name) for name in "xwy")
    name = DIRECTIONS[case.direction][0]
    old, wanted = shaped(before, name), np.zeros(getattr(case, name).shape)
    for out, tap in itertools.product(np.ndindex(y.shape[2:]), np.ndindex(case.window)):
        steps = np.array(tap) if case.mode else np.array(case.window) - 1 - tap
        at = tuple(np.multiply(out, case.stride) + steps * case.dilation - case.padding)
        if all(0 <= index < size for index, size in zip(at, case.size, strict=True)):
            places = {"x": (..., *at), "w": (slice(None), 0, *tap), "y": (..., *out)}
            a, b = (
                it[places[own]] for own, it in zip("xwy", (x, w, y), strict=True) if own != name
            )
            wanted[places[name]] += (a * b).sum(0) if name == "w" else a * b
    wanted = case.alpha * wanted + (case.beta * old if case.beta else 0)
    np.testing.assert_allclose(shaped(after, name), wanted, expected)
    return ["as computed"]


def cases():
    for direction, layout, name in itertools.product(DIRECTIONS, ("first", "last"), DEPTHWISE):
        settings = {"direction": direction, "layout": layout, "groups": 37, "channels": (37, 37)}
        settings |= SHAPES.get(name, {}) | DEPTHWISE[name]
        label = f"depthwise {direction} channels {layout} {name}"
        yield label, depthwise, settings | {"expected": F16.epsilon if "type" in settings else 0}
    for direction, layout in itertools.product(DIRECTIONS, ("first", "last")):
        base, label = {"direction": direction, "layout": layout}, f"{direction} channels {layout}"
        for name, shape in SHAPES.items():
            yield f"convolution {label} {name}", as_graph, base | shape
        for type_ in (F16, BF16, F64):
            yield (
                f"convolution {label} {type_.name}",
                as_graph,
                base | {"type": type_, "channels": (16, 8)},
            )
        yield f"convolution {label} blended", as_graph, base | {"alpha": 2, "beta": -1}
        yield f"convolution {label} captured", as_graph, base | {"captured": True}
        yield f"older {label}", older, base | SHAPES["grouped"] | {"alpha": -2, "beta": 0.5}
    yield "older Forward gaps", older, {"layout": "gaps", "beta": 1}
    # The columns of these do not fit one tile: it takes some of the images, or some rows of one.
    for direction, layout in itertools.product(DIRECTIONS, ("first", "last")):
        base = {"direction": direction, "layout": layout, "channels": (16, 2), "window": (7, 7)}
        images = {"images": 5, "size": (36, 36)}
        rows = {"images": 1, "size": (150, 120), "stride": (2, 2), "padding": (4, 0), "beta": 1}
        yield (
            f"tiled {direction} channels {layout}",
            as_graph,
            base | (images if layout == "last" else rows),
        )
    for type_, layout in ((F32, "first"), (F16, "last")):
        settings = {"type": type_, "layout": layout, "channels": (16, 8)}
        yield f"convolution fused {type_.name}", fused, settings
        yield f"older with bias {type_.name}", with_bias, settings
    wrong = [("y", (3, 6, 7, 8)), ("y", (2, 6, 7, 9)), ("y", (3, 5, 7, 9)), ("w", (6, 3, 3, 3))]
    for name, shape in wrong:
        yield f"convolution with {name} of {shape}", as_graph, {"wrong": {name: shape}}
        yield f"older with {name} of {shape}", older, {"wrong": {name: shape}}
