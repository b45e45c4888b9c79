"""Graphs other than convolutions, and descriptors that are misused."""

from ctypes import byref, c_int64

import numpy as np
from harness.elements import F16, F32

from .backend import FLOAT, INT64, Graph, refusable
from .tensors import EIGHTHS, Tensor, answer, scalar

ADD, MUL, MAX, DIV, SUB, EXP, LOG = 0, 1, 3, 6, 9, 13, 15
FUNCTIONS = (
    {ADD: np.add, MUL: np.multiply, 2: np.minimum, MAX: np.maximum, 4: np.sqrt, DIV: np.divide}
    | {SUB: np.subtract, 10: np.abs, 11: np.ceil, EXP: np.exp, 14: np.floor, LOG: np.log}
    | {16: np.negative, 17: lambda x: x**-0.5, 22: np.reciprocal, 101: np.tanh, 300: np.equal}
    | {301: np.not_equal, 302: np.greater, 303: np.greater_equal, 304: np.less, 305: np.less_equal}
    | {400: np.logical_and, 401: np.logical_or, 402: np.logical_not}
)


@refusable
def attention(dnn, memory, queries, keys, expected=None):
    graph, heads = Graph(dnn), (2, 3)

    def tensor(name, rows, columns, type_=F32):
        return Tensor(memory, name, type_, (*heads, rows, columns))

    q, k, v = tensor("q", queries, 64, F16), tensor("k", keys, 64, F16), tensor("v", keys, 64, F16)
    k.shape, k.strides = (*heads, 64, keys), (*k.strides[:2], 1, 64)
    scale = Tensor(memory, None, F32, (1, 1, 1, 1), "value")
    scale.address = scalar(memory, F32, 0.25)
    scores = graph.matmul(tensor(None, queries, keys), q, k)
    scores = graph.pointwise(MUL, tensor(None, queries, keys), scores, scale)
    if expected:
        # One row is masked wholly, and the next in part.
        bias, numbers = tensor(None, queries, keys, F16), memory.draw(6 * queries * keys, EIGHTHS)
        numbers[: keys + 9] = -np.inf
        bias.address = memory.put("bias", F16, numbers)
        scores = graph.pointwise(ADD, tensor(None, queries, keys), scores, bias)
    peak = graph.reduce(MAX, tensor(None, queries, 1), scores)
    lowered = graph.pointwise(SUB, tensor(None, queries, keys), scores, peak)
    weights = graph.pointwise(EXP, tensor(None, queries, keys), lowered)
    total = graph.reduce(ADD, tensor(None, queries, 1), weights)
    logarithm = graph.pointwise(LOG, tensor(None, queries, 1), total)
    graph.pointwise(ADD, tensor("statistics", queries, 1), peak, logarithm)
    weights = graph.pointwise(DIV, tensor(None, queries, keys, F16), weights, total)
    graph.matmul(tensor("o", queries, 64, F16), weights, v)
    words = answer(memory, graph.call())
    return expected(memory.numbers()[1], queries, keys) if expected else words


def masked(numbers, queries, keys):
    q, k, v, o = (numbers[name].reshape(6, -1, 64) for name in "qkvo")
    weights = np.exp(q @ k.swapaxes(1, 2) / 4 + numbers["bias"].reshape(6, queries, keys))
    wanted = np.nan_to_num(weights / weights.sum(2, keepdims=True)) @ v
    np.testing.assert_allclose(o, wanted, atol=2 * F16.epsilon)
    return ["as computed"]


def functions(dnn, memory, expected):
    """Each function of elements, and sums in groups, against NumPy."""
    graph, shape = Graph(dnn), (2, 6, 9)
    x, y = (
        Tensor(memory, "x", F32, shape, "last", EIGHTHS + 1.125),
        Tensor(memory, "y", F32, (2, 1, 9)),
    )
    outputs = {mode: Tensor(memory, str(mode), F32, shape, times=np.nan) for mode in expected}
    for mode, output in outputs.items():
        graph.pointwise(mode, output, x, y if getattr(expected[mode], "nin", 1) == 2 else None)
    graph.reduce(ADD, Tensor(memory, "groups", F32, (1, 3, 9)), x)
    answer(memory, graph.call())
    given, found = memory.numbers()
    operands = given["x"].reshape(2, 9, 6).swapaxes(1, 2), given["y"].reshape(2, 1, 9)
    for mode, function in expected.items():
        wanted = function(*operands[: getattr(function, "nin", 1)]).ravel()
        np.testing.assert_allclose(found[str(mode)], wanted, rtol=4e-7, err_msg=mode)
    np.testing.assert_equal(found["groups"], operands[0].reshape(2, 3, 2, 9).sum((0, 2)).ravel())
    return ["as computed"]


def misuse(dnn, _, expected):
    """NVIDIA's library crashes on some of these."""
    graph, value, shape = Graph(dnn), byref(c_int64(4)), (c_int64 * 4)()
    tensor, (_, finished) = graph.create(17), graph.tensor(Tensor(None, None, F32, (2, 3, 4, 5)))
    assert dnn.BackendGetAttribute(finished, 903, INT64[0], 4, None, shape) == 0
    assert list(shape) == [60, 20, 5, 1]
    dnn.BackendDestroyDescriptor(stale := graph.create(17))
    statuses = [
        dnn.BackendCreateDescriptor(17, None),
        *(dnn.BackendFinalize(it) for it in (None, stale, tensor)),
        *(dnn.BackendSetAttribute(it, 900, INT64[0], 1, value) for it in (None, stale, finished)),
        dnn.BackendSetAttribute(tensor, 900, INT64[0], 1, None),
        dnn.BackendSetAttribute(tensor, 900, FLOAT[0], 1, value),
        dnn.BackendSetAttribute(tensor, 900, INT64[0], 0, value),
        dnn.BackendSetAttribute(tensor, 106, INT64[0], 1, value),
        dnn.BackendGetAttribute(tensor, 900, INT64[0], 1, None, value),
        *(dnn.BackendExecute(dnn.handle, it, it) for it in (None, finished)),
    ]
    assert set(statuses) == {expected}, statuses
    # A vector count would change the result.
    assert dnn.BackendSetAttribute(tensor, 904, INT64[0], 1, value) == 3000
    return ["as computed"]


def cases():
    yield "attention", attention, {"queries": 40, "keys": 72}
    yield "attention masked", attention, {"queries": 40, "keys": 72, "expected": masked}
    yield "functions", functions, {"expected": FUNCTIONS}
    yield "graph misused", misuse, {"expected": 2000}
