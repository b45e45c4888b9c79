"""Batch normalisation: inference, training and the gradients."""

import itertools
import math
from ctypes import c_double

import numpy as np
from harness.device import ARENA, UNITS
from harness.elements import F16, F32, F64

from .tensors import EIGHTHS, Tensor, answer, scalar, sums, unread

EPSILON = c_double(1e-3)


def compute(memory, shape, layout):
    """Element by element, as a digest of so many would show only their common rounding."""

    def by_channel(numbers):
        inner = 1 if layout == "last" or len(numbers) == shape[1] else math.prod(shape[2:])
        return numbers.reshape(-1, shape[1], inner).swapaxes(1, 2).reshape(-1, shape[1])

    given, found = (
        {name: by_channel(it) for name, it in numbers.items() if name != "scalar"}
        for numbers in memory.numbers()
    )
    x, dy, scale, bias = (given[name] for name in ("x", "dy", "scale", "bias"))
    inverse = (x.var(0) + EPSILON.value) ** -0.5
    standard = (x - x.mean(0)) * inverse
    wanted = {
        "inferred": (x - given["mean"]) / np.sqrt(given["variance"] + EPSILON.value) * scale + bias,
        "y": standard * scale + bias,
        "mean": 0.75 * given["mean"] + 0.25 * x.mean(0),
        "variance": 0.75 * given["variance"] + 0.25 * x.var(0, ddof=1),
        "saved inverse": inverse,
        "dbias": dy.sum(0),
        "dscale": (dy * standard).sum(0),
        "dx": (dy - dy.mean(0) - standard * (dy * standard).mean(0)) * scale * inverse,
    }
    for name, values in wanted.items():
        np.testing.assert_allclose(found[name].ravel(), values.ravel(), 1e-6, 1e-6, err_msg=name)
    return ["as computed"]


def batch_norm(
    dnn,
    memory,
    shape,
    mode,
    type_=F32,
    layout="first",
    blend=(1, 0),
    saved=True,
    older=False,
    expected=None,
):
    def data(name, times=1, pool=EIGHTHS):
        return Tensor(memory, name, type_, shape, layout, pool, times).pair(dnn)

    each = (1, shape[1], *(size if mode == 0 else 1 for size in shape[2:]))
    names = ("scale", "bias", "mean", "variance", "saved mean", "saved inverse", "dscale", "dbias")
    per = [Tensor(memory, name, sums(type_), each, pool=EIGHTHS + 1.5) for name in names]
    scale, bias, mean, variance, *kept, dscale, dbias = (it.address for it in per)
    kept, described = kept if saved else (None, None), per[0].describe(dnn)
    # These two go together, so that the sums of their products do not cancel.
    drawing = memory.random.getstate()
    x = data("x")
    memory.random.setstate(drawing)
    dy = data("dy", pool=EIGHTHS + (EIGHTHS * 8) % 3)
    inferred, y, dx = (data(name, unread(blend[1])) for name in ("inferred", "y", "dx"))
    start, blend = (dnn.handle, mode), [scalar(memory, type_, it) for it in blend]
    inference = (*start, *blend, *x, *inferred, described, scale, bias, mean, variance, EPSILON)
    training = (
        *start,
        0,
        *blend,
        *x,
        None,
        None,
        *y,
        described,
        scale,
        bias,
        c_double(0.25),
        mean,
        variance,
    )
    backward = (
        *start,
        0,
        *blend,
        *blend,
        *x,
        None,
        None,
        *dy,
        None,
        None,
        *dx,
        described,
        scale,
        None,
    )
    rest = (
        EPSILON,
        *kept,
        None,
        dnn.workspace,
        ARENA // 2,
        dnn.workspace.value + ARENA // 2,
        ARENA // 2,
    )
    calls = [
        (dnn.BatchNormalizationForwardTrainingEx, *training, *rest),
        (dnn.BatchNormalizationBackwardEx, *backward, dscale, dbias, *rest),
    ]
    if older:
        dnn.DeriveBNTensorDescriptor(described, x[0], mode)
        forward = (*start, *blend, *x, *y, described, scale, bias, c_double(0.25), mean, variance)
        backward = (*start, *blend, *blend, *x, *dy, *dx, described, scale, dscale, dbias)
        calls = [
            (dnn.BatchNormalizationForwardTraining, *forward, EPSILON, *kept),
            (dnn.BatchNormalizationBackward, *backward, EPSILON, *kept),
        ]
    # A last place of a statistic shifts all its elements alike, so their errors do not average out.
    epsilon = sums(type_).epsilon * math.prod(shape) ** 0.5 / UNITS * 2
    words = answer(
        memory, (dnn.BatchNormalizationForwardInference, *inference), *calls, epsilon=epsilon
    )
    return compute(memory, shape, layout) if expected else words


def cases():
    shapes = [
        ((4, 3, 5, 9), 1),
        ((6, 40, 1, 1), 0),
        ((3, 2, 3, 4), 0),
        ((2, 3, 2, 3, 4), 1),
    ]
    for (shape, mode), layout in itertools.product(shapes, ("first", "last")):
        if mode or layout == "first":
            yield (
                f"batch norm {shape} channels {layout}",
                batch_norm,
                {"shape": shape, "mode": mode, "layout": layout},
            )
    others = [
        {"type_": F16},
        {"type_": F64},
        {"blend": (2, 0.5)},
        {"saved": False},
        {"mode": 2},
        {"mode": 7},
        {"older": True},
    ]
    for settings in others:
        label = " ".join(f"{name} {getattr(it, 'name', it)}" for name, it in settings.items())
        yield f"batch norm {label}", batch_norm, {"shape": (4, 3, 5, 9), "mode": 1} | settings
    for layout in ("first", "last"):
        settings = {"shape": (9, 2, 40, 50), "mode": 1, "layout": layout, "expected": True}
        yield f"batch norm large channels {layout}", batch_norm, settings
