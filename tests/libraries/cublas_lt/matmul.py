"""One product: asks for an algorithm, and multiplies with it."""

import contextlib
import ctypes
from ctypes import byref, c_int
from types import MappingProxyType

import numpy as np
from harness.device import ARENA, made
from harness.elements import COMPUTE, F32, I8, I64, scalars_of
from harness.samples import FRACTIONS

from .computed import Check, indices
from .layouts import COL, MATMUL, Matrix, set_all

EPILOGUES = (
    {"DEFAULT": 1, "RELU": 2, "RELU_AUX": 130, "BIAS": 4, "RELU_BIAS": 6, "RELU_AUX_BIAS": 134}
    | {"DRELU": 136, "DRELU_BGRAD": 152, "GELU": 32, "GELU_AUX": 160, "GELU_BIAS": 36}
    | {"GELU_AUX_BIAS": 164, "DGELU": 192, "DGELU_BGRAD": 208, "BGRADA": 256, "BGRADB": 512}
)
HOST, DEVICE, VECTORS, VECTOR_AND_ZERO, VECTOR_AND_HOST = range(5)
RESULT_BYTES = 96


class Case:
    types, compute, scale = (F32,) * 4, "32F", None
    m, n, k, padding, batches = 16, 8, 32, 0, 1
    trans, orders = "NN", (COL,) * 4
    alpha, beta, pointer_mode = 2, -1, HOST
    epilogue, bias_type, aux_type = "DEFAULT", None, None
    in_place = captured = pointer_arrays = heuristic = has_blas_handle = False
    # The operands that hold NaN, and those that are null.
    nans = nulls = ()
    # The number of elements behind each pointer to a scale, and attributes that are overridden.
    scales = changed = MappingProxyType({})
    # The status, where there is no recorded answer.
    expected = None

    def __init__(self, **settings):
        self.__dict__ |= settings
        self.scale = self.scale or scalars_of(self.compute, self.types[3])

    def matrices(self):
        a, b = (self.m, self.k), (self.k, self.n)
        a, b = (it if op == "N" else it[::-1] for it, op in zip((a, b), self.trans, strict=True))
        shapes = zip("ABCD", self.types, (a, b, *[(self.m, self.n)] * 2), self.orders, strict=True)
        return {
            name: Matrix(type_, *shape, order, self.padding, self.batches)
            for name, type_, shape, order in shapes
        }


def scalars(case, memory):
    def one(name, value, on_host):
        return memory.put(name, case.scale, [value, value / 2][: case.scale.parts], on_host)

    def vector(name):
        return memory.put(name, case.scale, memory.draw(case.m * case.batches * case.scale.parts))

    mode = case.pointer_mode
    alpha = vector("alpha") if mode >= VECTORS else one("alpha", case.alpha, mode == HOST)
    beta = vector("beta") if mode == VECTORS else one("beta", case.beta, mode != DEVICE)
    return {"alpha": alpha, "beta": beta}


def epilogue(case, memory):
    """The attributes that it needs."""
    name, batched = case.epilogue, case.batches > 1
    attributes = {"epilogue": EPILOGUES[name]}
    if "BIAS" in name or "BGRAD" in name:
        type_ = case.bias_type or (F32 if case.types[2] is I8 else case.types[2])
        stride = -(-max(case.m, case.n) // 8) * 8
        attributes["bias"] = memory.put(
            "bias", type_, memory.draw(stride * case.batches * type_.parts)
        )
        attributes["bias_stride"] = stride * batched
    if EPILOGUES[name] & 128:
        unit, type_ = (128, I8) if "RELU" in name else (8, case.aux_type or case.types[2])
        ld = -(-case.m // unit) * unit + unit * bool(case.padding)
        count = ld * case.n * case.batches
        if "RELU" in name:
            numbers = np.floor(memory.draw(count // 8, FRACTIONS) * 127) * (name[0] == "D")
        else:
            numbers = memory.draw(count * type_.parts)
        attributes |= {"aux": memory.put("aux", type_, numbers), "aux_ld": ld}
        attributes["aux_stride"] = ld * case.n * batched
    for attribute in ("bias_type", "aux_type"):
        if type_ := getattr(case, attribute):
            attributes[attribute] = type_.code
    for attribute, count in case.scales.items():
        attributes[attribute] = memory.put(attribute, F32, 2 ** memory.draw(count))
    return attributes


def compute(case, check):
    matrices, ops = case.matrices(), case.trans + "N"
    a, b, c = (check.matrix(name, matrices[name], op) for name, op in zip("ABC", ops, strict=True))
    alpha, beta = (check.numbers(name)[: case.m, None] for name in ("alpha", "beta"))
    if case.pointer_mode == VECTOR_AND_HOST:
        alpha = check.numbers("alpha").reshape(case.batches, case.m, 1)
    d = alpha * np.nan_to_num(a @ b) + beta * c * (case.pointer_mode != VECTOR_AND_ZERO)
    if case.epilogue == "BIAS" and d.size:
        d += check.numbers("bias")[: case.m, None]
    elif case.epilogue.startswith("BGRAD"):
        sums = {"BGRADA": a[0].sum(1), "BGRADB": b[0].sum(0)}[case.epilogue]
        check.expect("bias", slice(len(sums)), sums)
    check.expect("D", indices(matrices["D"], "N"), d)


def run(lt, memory, **settings):
    case = Case(**settings)
    arguments, layouts, words = scalars(case, memory), {}, []
    for name, matrix in case.matrices().items():
        # GELU is interesting only near 0.
        is_small = "GELU" in case.epilogue and matrix.type.epsilon
        numbers = memory.draw(matrix.count) / (8 if is_small else 1)
        numbers *= np.nan if name in case.nans else 1
        arguments[name] = memory.put(name, matrix.type, numbers)
        changes = case.changed.get(name, {})
        if case.pointer_arrays:
            places = np.arange(case.batches)[::-1] * matrix.span * matrix.type.size()
            arguments[name] = memory.put(f"{name} array", I64, arguments[name] + places)
            changes = {"batch_mode": 1, "stride": 0} | changes
        layouts[name + " layout"], refused = matrix.describe(lt, changes)
        words += refused
    if case.in_place:
        arguments["C"] = arguments["D"]

    operation = made(lt.MatmulDescCreate, COMPUTE[case.compute], case.scale.code)
    attributes = {"transa": "NTC".index(case.trans[0]), "transb": "NTC".index(case.trans[1])}
    attributes |= {"pointer_mode": case.pointer_mode} | epilogue(case, memory)
    if case.pointer_mode == VECTOR_AND_HOST and case.batches > 1:
        attributes["alpha_stride"] = case.m
    attributes |= case.changed.get("operation", {})
    words += set_all(lt.MatmulDescSetAttribute, operation, MATMUL, attributes)
    handle = (
        made(ctypes.CDLL("libcublas.so.13").cublasCreate_v2) if case.has_blas_handle else lt.handle
    )
    arguments |= layouts | {"handle": handle, "operation": operation} | dict.fromkeys(case.nulls)

    def given(names):
        return [arguments[name] for name in names.split(",")]

    preference, found = made(lt.MatmulPreferenceCreate), c_int(-7)
    lt.MatmulPreferenceSetAttribute(preference, 1, byref(ctypes.c_int64(ARENA)), 8)
    result = ctypes.create_string_buffer(RESULT_BYTES)
    described = given("handle,operation,A layout,B layout,C layout,D layout")
    asked = lt.MatmulAlgoGetHeuristic(*described, preference, 1, result, byref(found))
    words.append(f"heuristic {asked}" if asked else f"found {found.value}")

    operands = given("handle,operation,alpha,A,A layout,B,B layout,beta,C,C layout,D,D layout")
    algorithm = result if case.heuristic and not asked else None
    with memory.on_device(), lt.capturing() if case.captured else contextlib.nullcontext():
        status = lt.Matmul(*operands, algorithm, lt.workspace, ARENA, lt.stream)
    lt.MatmulPreferenceDestroy(preference)
    lt.MatmulDescDestroy(operation)
    for layout in layouts.values():
        lt.MatrixLayoutDestroy(layout)
    if case.expected is not None:
        assert status == case.expected, status
        check = Check(memory)
        if not status:
            compute(case, check)
        return check.finish()
    # NVIDIA's GELU rests on the hardware's approximate `tanh`, and may be summed in halves.
    epsilon = 2**-9 if case.compute == "16F" else 2**-14
    return [*words, f"status {status}", *memory.words("GELU" in case.epilogue, epsilon)]
