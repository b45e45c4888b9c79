"""The products that are tried."""

import itertools

from harness.elements import BF16, C32, C64, F16, F32, F64, I8, I32

from .computed import INVALID, UNSUPPORTED
from .layouts import COL, COL4_4R2_8C, COL32, COL32_2R_4R4, E4M3, E5M2, ROW
from .matmul import DEVICE, EPILOGUES, HOST, VECTOR_AND_HOST, VECTOR_AND_ZERO, VECTORS, run

ODD = {"m": 37, "n": 13, "k": 21, "padding": 3}
# The factors' type, that of C and D, the compute type, and the scalars' type.
USUAL = [
    *[
        (F32, F32, "32F", F32),
        (F64, F64, "64F", F64),
        (F16, F16, "32F", F32),
        (F16, F16, "16F", F16),
    ],
    *[(BF16, BF16, "32F", F32), (F16, F32, "32F", F32), (BF16, F32, "32F", F32)],
    *[(F32, F32, "32F_FAST_TF32", F32), (C32, C32, "32F", C32), (C64, C64, "64F", C64)],
    *[(I8, I32, "32I", I32), (I8, I8, "32I", F32), (I8, F32, "32F", F32)],
]
COMPUTED = {"expected": 0}


def typed(factors, output, compute, scale):
    label = f"{factors.name} {output.name} {compute} {scale.name}"
    return label, {"types": (factors, factors, output, output), "compute": compute, "scale": scale}


def types():
    """Whether they go together or not."""
    elements = (F16, BF16, F32, F64, C32, I8, I32)
    computes = ("16F", "32F", "64F", "32I", "32F_PEDANTIC", "32F_FAST_16F", "32F_FAST_16BF")
    scales = {"16F": (F16, F32), "32F": (F32, C32, F16), "64F": (F64, F32), "32I": (I32, F32)}
    for factors, output, compute in itertools.product(elements, elements, computes):
        # Asked to round singles, NVIDIA's library takes any type of output, and writes singles.
        if "FAST" in compute and factors in (F32, C32) and output is not factors:
            label, settings = typed(factors, output, compute, factors)
            yield label, settings | {"expected": UNSUPPORTED}
            continue
        for scale in scales[compute[:3]]:
            label, settings = typed(factors, output, compute, scale)
            yield label, settings | {"trans": "TN"}
    for mixed in (
        (F16, BF16, F32, F32),
        (F32, F16, F32, F32),
        (F16, F16, F32, F16),
        (F16, F16, F16, F32),
    ):
        yield " ".join(it.name for it in mixed), {"types": mixed}


def shapes():
    for name, settings in itertools.starmap(typed, USUAL):
        odd = {"m": 36, "n": 20, "k": 28, "padding": 4} if name.startswith("i8") else ODD
        for number, trans in enumerate(("NN", "TN", "NT", "TT", "CC")):
            more = {"trans": trans, "in_place": number % 2, "heuristic": number < 3}
            more |= COMPUTED | {"in_place": False} if "32I" in name and trans != "TN" else {}
            yield f"{name} {trans}", settings | odd | more
        plain = settings | {"trans": "TN"}
        yield f"{name} batched", plain | odd | {"batches": 3}
        yield f"{name} pointer arrays", plain | {"batches": 3, "pointer_arrays": True}
        yield f"{name} beta 0", plain | {"beta": 0, "nans": "CD"}
        yield f"{name} on the device", plain | {"pointer_mode": DEVICE}
        for mode in (VECTORS, VECTOR_AND_ZERO, VECTOR_AND_HOST) * (settings["scale"].parts == 1):
            is_recorded = name.startswith("i8 i8") and mode == VECTOR_AND_HOST
            yield (
                f"{name} pointer mode {mode}",
                plain | {"pointer_mode": mode} | ({} if is_recorded else COMPUTED),
            )
    for orders, trans in itertools.product(itertools.product((COL, ROW), repeat=4), ("NN", "TT")):
        yield f"orders {orders} {trans}", ODD | {"orders": orders, "trans": trans}
    for order, (output, scale) in itertools.product(
        (COL4_4R2_8C, COL32_2R_4R4), ((I32, I32), (I8, F32))
    ):
        name, settings = typed(I8, output, "32I", scale)
        tiled = {"orders": (COL32, order, COL32, COL32), "trans": "NT", "m": 40, "n": 44, "k": 64}
        yield f"{name} tiled {order}", settings | tiled | COMPUTED
    for epilogue in ("DEFAULT", "BIAS"):
        yield f"k 0 {epilogue}", {"k": 0, "epilogue": epilogue}
        # NVIDIA's library launches an empty grid, which fails.
        for size in ("m", "n", "batches"):
            yield f"{size} 0 {epilogue}", {size: 0, "epilogue": epilogue} | COMPUTED
    for mode, epilogue in itertools.product((HOST, DEVICE), ("DEFAULT", "BIAS", "RELU_BIAS")):
        settings = {"pointer_mode": mode, "epilogue": epilogue}
        yield f"alpha 0 mode {mode} {epilogue}", settings | {"alpha": 0}
        yield f"beta 0 mode {mode} {epilogue}", settings | {"beta": 0, "nans": "CD"}
        yield f"beta 0 mode {mode} {epilogue} without C", settings | {"beta": 0, "nulls": ["C"]}
        yield f"captured mode {mode} {epilogue}", settings | {"captured": True}
    for mode in (VECTORS, VECTOR_AND_ZERO, VECTOR_AND_HOST):
        settings = {"pointer_mode": mode} | COMPUTED
        yield f"batched mode {mode}", settings | {"batches": 2}
        yield f"by rows mode {mode}", settings | {"orders": (ROW,) * 4}
        yield f"bias mode {mode}", settings | {"epilogue": "BIAS"}
    # As in cuBLAS. NVIDIA's cuBLASLt multiplies all the same.
    yield "alpha 0 and NaN", {"alpha": 0, "nans": "AB", "epilogue": "BIAS"} | COMPUTED
    yield "with a handle of cuBLAS", {"has_blas_handle": True, "epilogue": "BIAS", "beta": 0}
    yield "one A for all", {"batches": 3, "changed": {"A": {"stride": 0}}}
    yield "one row of C for all", {"changed": {"C": {"ld": 0}}}
    yield "large", {"m": 300, "n": 257, "k": 129, "epilogue": "RELU_BIAS"}


def epilogues():
    for epilogue in list(EPILOGUES)[1:]:
        base = {"epilogue": epilogue, "trans": "NT" if epilogue.startswith("BGRAD") else "TN"}
        for name, settings in itertools.starmap(typed, USUAL):
            yield f"{epilogue} {name}", base | settings | {"m": 40, "n": 24, "beta": 0}
        yield f"{epilogue} with C", base
        yield f"{epilogue} in place", base | {"in_place": True}
        yield f"{epilogue} odd", base | ODD
        yield f"{epilogue} tall", base | {"m": 264, "padding": 8}
        yield f"{epilogue} batched", base | {"batches": 3}
        yield f"{epilogue} by rows", base | {"orders": (ROW,) * 4}
        declined = COMPUTED if epilogue.startswith("BGRAD") else {}
        yield f"{epilogue} factors by rows", base | {"orders": (ROW, ROW, COL, COL)} | declined
        yield f"{epilogue} pointer arrays", base | {"batches": 2, "pointer_arrays": True}
        yield f"{epilogue} NaN", base | {"nans": "A"}
        for trans in ("NN", "TT"):
            yield f"{epilogue} {trans}", base | {"trans": trans} | declined
        wrong = [("bias", 0), ("aux", 0), ("aux_ld", 0), ("aux_ld", 8)] + [("aux_ld", 132)] * (
            "RELU" in epilogue
        )
        for attribute, value in wrong:
            yield (
                f"{epilogue} {attribute} {value}",
                base | {"changed": {"operation": {attribute: value}}},
            )
    for factors, output, other in itertools.product(
        (F16, BF16, F32), (F16, BF16, F32), (F16, BF16, F32)
    ):
        if output in (factors, F32):
            name, settings = typed(factors, output, "32F", F32)
            yield (
                f"{name} bias of {other.name}",
                settings | {"epilogue": "BIAS", "bias_type": other},
            )
            yield (
                f"{name} aux of {other.name}",
                settings | {"epilogue": "GELU_AUX", "aux_type": other},
            )
    name, settings = typed(I8, I8, "32I", F32)
    for epilogue in ("BIAS", "RELU_BIAS"):
        yield (
            f"{name} {epilogue} of f32",
            settings | {"trans": "TN", "epilogue": epilogue, "bias_type": F32},
        )


def scaled():
    base = {"trans": "TN", "m": 32, "n": 16, "k": 48}
    outputs = [
        (F32, F32),
        (F16, F16),
        (BF16, BF16),
        (BF16, E4M3),
        (F16, E4M3),
        (F16, E5M2),
        (E4M3, E4M3),
    ]
    for a, b, (c, d) in itertools.product((E4M3, E5M2), (E4M3, E5M2), outputs):
        name, settings = f"{a.name} {b.name} {c.name} {d.name}", base | {"types": (a, b, c, d)}
        yield name, settings
        if b is E4M3 and a is E4M3:
            for scale in ("a_scale", "b_scale", "c_scale", "d_scale", "amax"):
                yield f"{name} {scale}", settings | {"scales": {scale: 1}}
            bias = BF16 if c is F32 else c
            for epilogue in ("BIAS", "RELU_BIAS", "GELU_AUX"):
                more = {"epilogue": epilogue, "bias_type": bias, "scales": {"a_scale": 1}}
                yield f"{name} {epilogue}", settings | more
    base["types"] = (E4M3, E4M3, BF16, BF16)
    vectors = {
        "scales": {"a_scale": 32, "b_scale": 16},
        "changed": {"operation": {"a_mode": 3, "b_mode": 3}},
    }
    yield "vectors", base | vectors
    yield "batched", base | {"batches": 2, "scales": {"a_scale": 1, "b_scale": 1}}
    yield "NN", base | {"trans": "NN"} | COMPUTED
    yield "saturated", base | {"types": (E4M3, E4M3, F16, E4M3), "alpha": 40, "scales": {"amax": 1}}
    for scale in (
        "a_scale",
        "b_scale",
        "c_scale",
        "d_scale",
        "amax",
        "aux_scale",
        "aux_amax",
        "out_scale",
    ):
        for type_ in (F32, F16):
            yield f"{type_.name} {scale}", {"types": (type_,) * 4, "scales": {scale: 1}}


def bad():
    pointers = ("handle", "operation", "alpha", "beta", "A", "B", "C", "D")
    for name in (*pointers, *(f"{it} layout" for it in "ABCD")):
        crashes = {"expected": INVALID} if name in ("operation", "alpha", "beta") else {}
        yield f"no {name}", {"nulls": [name]} | crashes
    layout = [
        ("rows", 15),
        ("columns", 7),
        ("ld", 7),
        ("ld", 0),
        ("ld", -32),
        ("batches", 0),
        ("batches", -1),
    ]
    layout += [("batches", 2), ("order", 2), ("order", 9), ("type", 55), ("plane", 4096)]
    for name, (attribute, value) in itertools.product("ABCD", layout):
        yield f"{name} {attribute} {value}", {"changed": {name: {attribute: value}}}
    for name in "ABCD":
        yield f"{name} alone is no batch", {"batches": 2, "changed": {name: {"batches": 1}}}
    for attribute, value in (("batches", -1), ("batch_mode", 5)):
        yield (
            f"{attribute} {value}",
            {"changed": {it: {attribute: value} for it in "ABCD"}, "expected": INVALID},
        )
    unchecked = [
        ("transa", 9, INVALID),
        ("transb", 9, INVALID),
        ("epilogue", 3, UNSUPPORTED),
        ("epilogue", 128, UNSUPPORTED),
    ]
    for attribute, value, status in unchecked:
        yield (
            f"{attribute} {value}",
            {"changed": {"operation": {attribute: value}}, "expected": status},
        )
    yield "in place with another ld", {"in_place": True, "padding": 4, "changed": {"C": {"ld": 16}}}
    operation = [("transa", 3), ("transc", 1), ("fill", 0), ("fill", 1)]
    operation += [("fill", 7), ("epilogue", 0), ("epilogue", 1024)]
    operation += [
        ("pointer_mode", 5),
        ("compute", 55),
        ("scale", 55),
        ("sm_count", -1),
        ("sm_count", 2),
    ]
    operation += [
        ("alpha_stride", 4),
        ("fast", 1),
        ("a_mode", 1),
        ("a_mode", 3),
        ("a_mode", 9),
        ("d_mode", 2),
    ]
    for attribute, value in operation:
        yield f"{attribute} {value}", {"changed": {"operation": {attribute: value}}}


def cases():
    for kind in (types, shapes, epilogues, scaled, bad):
        for label, settings in kind():
            yield f"Matmul {kind.__name__} {label}", run, settings
