"""The CTC loss."""

import itertools
from ctypes import byref, c_size_t

import numpy as np
from harness.device import ARENA, made
from harness.elements import F32, I32
from harness.samples import FRACTIONS

from .tensors import Tensor, answer

CLASSES = 5
# A gradient is the exponential of logarithms near 16, whose last place is its relative error.
EPSILON = 16 * F32.epsilon


def by_every_path(probabilities, labels):
    """The loss of one sample, and its gradient."""
    times, total, gradient = np.arange(len(probabilities)), 0, np.zeros_like(probabilities)
    for path in itertools.product(range(CLASSES), repeat=len(times)):
        if [it for it, _ in itertools.groupby(path) if it] == labels:
            total += (weight := probabilities[times, path].prod())
            gradient[times, path] -= weight / probabilities[times, path]
    return -np.log(total), gradient / total


def compute(memory, labels, steps, softmax):
    _, numbers = memory.numbers()
    x = numbers["x"].reshape(-1, len(steps), CLASSES)
    probabilities = np.exp(x) / np.exp(x).sum(2, keepdims=True) if softmax else x
    costs, gradient = np.zeros(len(steps)), np.zeros_like(x)
    for sample, duration in enumerate(steps):
        own = probabilities[:duration, sample]
        costs[sample], slope = by_every_path(own, labels[sample])
        gradient[:duration, sample] = own * (slope + 1) if softmax else slope
    for name, wanted in (("costs", costs), ("gradient", gradient.ravel())):
        np.testing.assert_allclose(numbers[name], wanted, 1e-5, 1e-5)
    return ["as computed"]


def ctc(dnn, memory, on_device, labels, steps, softmax=1, skip=0, expected=None):
    settings, size, shape = (
        made(dnn.CreateCTCLossDescriptor),
        c_size_t(0),
        (max(steps), len(steps), CLASSES),
    )
    dnn.SetCTCLossDescriptor_v9(settings, 0, softmax, skip, 255)
    x = Tensor(
        memory, "x", F32, shape, pool=FRACTIONS * 2 if softmax else FRACTIONS / 10 + 0.2
    ).pair(dnn)
    gradient = x[0], Tensor(memory, "gradient", F32, shape).address
    costs = Tensor(memory, "costs", F32, shape[1:2]).address
    arrays = (list(itertools.chain(*labels)), list(map(len, labels)), steps)
    arrays = [memory.put("array", I32, it, on_host=not on_device) for it in arrays]
    if on_device:
        asked = dnn.GetCTCLossWorkspaceSize_v8(dnn.handle, 0, settings, x[0], x[0], byref(size))
        call = (
            dnn.CTCLoss_v8,
            dnn.handle,
            0,
            settings,
            *x,
            *arrays,
            costs,
            *gradient,
            ARENA,
            dnn.workspace,
        )
    else:
        asked = dnn.GetCTCLossWorkspaceSize(
            dnn.handle, x[0], x[0], *arrays, 0, settings, byref(size)
        )
        call = (
            dnn.CTCLoss,
            dnn.handle,
            *x,
            *arrays,
            costs,
            *gradient,
            0,
            settings,
            dnn.workspace,
            ARENA,
        )
    words = [asked, *answer(memory, call, epsilon=EPSILON)]
    return compute(memory, labels, steps, softmax) if expected else words


def cases():
    for on_device in (False, True):
        base = {"on_device": on_device, "labels": [[1, 2, 2], [4], [3, 1, 3, 4]], "steps": [9] * 3}
        label = "CTC" + " on the device" * on_device
        yield label, ctc, base
        impossible = base | {"labels": [[1, 2, 2], [4], [3, 1]], "steps": [3] * 3}
        yield f"{label} impossible", ctc, impossible
        yield f"{label} impossible and skipped", ctc, impossible | {"skip": 1}
        # NVIDIA's library leaves the gradient unset after a sample's end, gives no labels no cost, and
        # gives a class that no path has its probability as its gradient.
        computed = base | {"labels": [[1, 1], [], [3, 2]], "steps": [5, 4, 2], "expected": True}
        yield f"{label} ragged", ctc, computed
        yield f"{label} of probabilities", ctc, computed | {"softmax": 0}
