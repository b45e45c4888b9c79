"""`cublasLtMatrixTransform`."""

import itertools

import numpy as np
from harness.device import made
from harness.elements import BF16, C32, C64, F16, F32, F64, I8, I32

from .computed import INVALID, UNSUPPORTED, Check, indices
from .layouts import COL, COL32, ROW, TRANSFORM, Matrix, set_all


def run(lt, memory, types=(F32,) * 3, scale=F32, orders=(COL,) * 3, trans="NN", **more):
    mode, rows, columns = more.get("pointer_mode", 0), more.get("rows", 37), 45
    arguments, matrices, words, changed = {}, {}, [], more.get("changed", {})
    for name, default in (("alpha", 2), ("beta", -1)):
        value = more.get(name, default)
        arguments[name] = memory.put(name, scale, [value, value / 2][: scale.parts], mode == 0)
    for name, type_, order, op in zip("ABC", types, orders, trans + "N", strict=True):
        shape = (rows, columns) if op == "N" else (columns, rows)
        matrices[name] = matrix = Matrix(type_, *shape, order, 3, more.get("batches", 1))
        numbers = memory.draw(matrix.count) * (np.nan if name in more.get("nans", "") else 1)
        arguments[name] = memory.put(name, type_, numbers)
        arguments[name + " layout"], refused = matrix.describe(lt, changed.get(name, {}))
        words += refused
    operation = made(lt.MatrixTransformDescCreate, scale.code)
    attributes = {
        "transa": "NTC".index(trans[0]),
        "transb": "NTC".index(trans[1]),
        "pointer_mode": mode,
    }
    attributes |= changed.get("operation", {})
    words += set_all(lt.MatrixTransformDescSetAttribute, operation, TRANSFORM, attributes)
    arguments |= {"handle": lt.handle, "operation": operation} | dict.fromkeys(
        more.get("nulls", ())
    )
    if more.get("in_place"):
        arguments["C"] = arguments["A"]
    names = [
        "handle",
        "operation",
        "alpha",
        "A",
        "A layout",
        "beta",
        "B",
        "B layout",
        "C",
        "C layout",
    ]
    with memory.on_device():
        status = lt.MatrixTransform(*(arguments[name] for name in names), lt.stream)
    lt.MatrixTransformDescDestroy(operation)
    if "expected" in more:
        assert status == more["expected"], status
        check = Check(memory)
        if not status:
            a, b = (
                check.matrix(name, matrices[name], op) for name, op in zip("AB", trans, strict=True)
            )
            check.expect("C", indices(matrices["C"], "N"), 2 * a - b)
        return check.finish()
    return [*words, f"status {status}", *memory.words(False)]


def settings():
    types = (F16, BF16, F32, F64, C32, C64, I8, I32)
    for source, target, scale in itertools.product(types, repeat=3):
        if scale in (source, target, F32):
            yield (
                f"{source.name} {target.name} {scale.name}",
                {"types": (source, source, target), "scale": scale},
            )
    yield "mixed inputs", {"types": (F32, F16, F32)}
    for alpha in (0.5, 100):
        yield f"bytes times {alpha}", {"types": (I8,) * 3, "alpha": alpha}
    for source, target in itertools.product(range(5), repeat=2):
        trans = "TN" if (source + target) % 2 else "NN"
        declined = {} if source in (COL, ROW, COL32) and target in (COL, ROW) else {"expected": 0}
        orders = {"types": (I8,) * 3, "orders": (source, COL, target), "trans": trans}
        yield f"orders {source} {target} {trans}", orders | declined
    for trans in ("NT", "TT", "CN", "NC"):
        yield f"complex {trans}", {"types": (C32,) * 3, "scale": C32, "trans": trans}
    yield "on the device", {"pointer_mode": 1, "trans": "TT"}
    yield "vectors", {"pointer_mode": 2, "expected": UNSUPPORTED}
    for mode in (0, 1):
        yield f"alpha 0 mode {mode}", {"alpha": 0, "nans": "AC", "pointer_mode": mode}
        yield f"beta 0 mode {mode}", {"beta": 0, "nans": "BC", "pointer_mode": mode}
        yield (
            f"beta 0 without B mode {mode}",
            {"beta": 0, "nulls": ["B", "B layout"], "pointer_mode": mode},
        )
    yield "alpha 0 without A", {"alpha": 0, "nulls": ["A", "A layout"]}
    yield "batched", {"batches": 3, "trans": "TN"}
    yield "in place", {"in_place": True}
    yield "empty", {"rows": 0}
    for name in ("handle", "operation", "alpha", "beta", *"ABC", *(f"{it} layout" for it in "ABC")):
        crashes = {} if name in ("handle", "C", "C layout") else {"expected": INVALID}
        yield f"no {name}", {"nulls": [name]} | crashes
    wrong = [("rows", 36), ("ld", 36), ("batches", 2), ("order", 9), ("type", 55)]
    for name, (attribute, value) in itertools.product("ABC", wrong):
        overlaps = {"expected": INVALID} if (name, attribute) == ("C", "ld") else {}
        yield f"{name} {attribute} {value}", {"changed": {name: {attribute: value}}} | overlaps
    for attribute in TRANSFORM:
        yield (
            f"{attribute} 55",
            {"changed": {"operation": {attribute: 55}}}
            | ({} if attribute == "scale" else {"expected": INVALID}),
        )


def cases():
    return ((f"MatrixTransform {label}", run, it) for label, it in settings())
