"""The cases that a routine is tried on. Its parameters decide which apply."""

import itertools
import random
import re
from types import MappingProxyType

from harness.elements import BF16, C16, C32, C64, CI8, COMPUTE, F16, F32, F64, I8, I32

from .families import FACTORISATIONS, LEVEL_1, ROUNDED

CHOICES = {"trans": "NTC", "transb": "NTC", "uplo": "LU", "side": "LR", "diag": "NU"}
SIZES = ("m", "n", "k", "kl", "ku", "nrhs", "batches")
NAN = float("nan")
ROTG = [(3, 4), (4, -3), (-3, 4), (-4, -3), (2, 2), (0, -2), (-2, 0), (0, 0), (3e30, 4e30)]
ROTMG = [(2, 3, 4, 1), (2, 3, 1, 4), (2, 0, 1, 4), (2, 3, 1, 0), (-1, 3, 1, 4), (1, -3, 1, 4)]
ROTMG += [(4, -1, 3, 1), (0, 3, 2, 1), (1e-9, 2e-9, 4, 1), (3e8, 2e8, 1, 4), (1e17, 1e-17, 2, 1)]
ROTM = [(-2, NAN, NAN, NAN, NAN), (-1, 2, 3, -2, 4), (0, NAN, 3, -2, NAN), (1, 2, NAN, NAN, -3)]


class Case:
    """Small odd sizes and random choices, but for the settings given."""

    on_device = captured = aligned = in_place = rounded = False
    unspecified = ()
    types = values = numbers = replaced = MappingProxyType({})
    scale, math, algo, workspace = 1, 0, -1, 0

    def __init__(self, function, label, **settings):
        self.label, self.settings, self.parameters = label, settings, function.parameters
        # The 64-bit and the legacy form get the same inputs.
        self.random = random.Random(re.sub("_v2|_64", "", function.name) + label)
        for name, choices in CHOICES.items():
            setattr(self, name, self.pick(choices) if name in self.parameters else choices[0])
        if self.trans != "N" and (only := transposition(function)):
            self.trans = only
        for name in SIZES:
            setattr(self, name, self.pick(settings.get("sizes", (3, 5, 7))))
        self.batches = self.pick((2, 3)) if "batches" in self.parameters else 1
        self.incx, self.incy, self.padding = (
            self.pick((1, 2)),
            self.pick((1, 3)),
            self.pick((0, 1, 4)),
        )
        self.alpha, self.beta = self.pick(((2, 1), (-1, 2), (3, -1))), self.pick(((-2, 1), (2, 3)))
        if function.family == "gels":
            self.n, self.m = sorted((self.m, self.n))
        self.__dict__ |= settings

    def pick(self, choices):
        return choices[int(self.random.random() * len(choices))]


def transposition(function):
    """The one that a function takes, if it does not take both."""
    if function.family == "gels":
        return "N"
    if re.fullmatch("(sy|he)r2?kx?", function.family):
        return "C" if function.family.startswith("he") else "T"
    return None


def cases(function, is_wanted):
    kinds = [ordinary, scalars, empty, special, bad]
    if not function.name.endswith("_64"):
        kinds += [large, fractions, typed]
    for kind in kinds:
        for label, settings in kind(function):
            settings = {"types": usual_types(function)[0]} | settings
            has_mode = not (function.is_legacy or function.is_xt)
            if is_wanted(label) and (has_mode or not settings.get("on_device")):
                yield Case(function, label, **settings)


def ordinary(f):
    """Every combination of choices, with each sign of increment and both pointer modes."""
    names = [name for name in CHOICES if name in f.parameters]
    combinations = list(itertools.product(*(CHOICES[name] for name in names)))
    increments = [(1, 1), (2, 3), (-1, 2), (3, -2), (-2, -1)]
    for number in range(max(len(combinations), 10)):
        settings = dict(zip(names, combinations[number % len(combinations)], strict=True))
        settings["incx"], settings["incy"] = increments[number % 5]
        settings["sizes"] = (1, 2, 5, 13, 31) if number % 3 else (7, 33, 45, 70)
        yield f"ordinary {number}", settings | {"on_device": number % 2 == number // 6 % 2}
    yield "captured", {"on_device": not f.is_grouped, "captured": True}


def large(f):
    """Sizes that take several blocks, or several steps of a blocked routine."""
    if not (f.is_legacy or f.is_xt or f.is_grouped):
        settings = {"on_device": True, "captured": True, "workspace": 1 << 20, "sizes": (37, 70)}
        yield "captured with a workspace", settings | ({"n": 9001} if f.family in LEVEL_1 else {})
    if f.family in LEVEL_1:
        yield "long", {"n": 70001, "incx": 1, "incy": 1}
        yield "long with gaps", {"n": 9001, "incx": 2, "incy": -1, "on_device": True}
    elif f.family in FACTORISATIONS:
        yield "large", {"m": 150, "n": 131}
    elif "n" in f.parameters and not f.is_legacy:
        for number, (uplo, side) in enumerate(itertools.product("LU", "LR")):
            m, n = (291, 35) if side == "L" else (35, 291)
            n = n if "m" in f.parameters else 291 - 130 * (number % 2)
            settings = {"uplo": uplo, "side": side, "m": m, "n": n, "sizes": (9, 41)}
            yield f"large {number}", settings | {"on_device": number in (1, 2)}
        for uplo, trans in itertools.product("LU", "NC") if f.family == "trsv" else ():
            yield f"large {uplo} {trans}", {"uplo": uplo, "trans": trans, "n": 530, "incx": -2}


def fractions(f):
    """Small integers would not show a loss of precision, or a sum whose order varies."""
    if f.family not in ROUNDED or f.family == "nrm2":
        values = dict.fromkeys(("A", "AP", "B", "C", "x", "y"), "fractions")
        settings = {"values": values, "alpha": (0.3, -0.7), "beta": (1.1, 0.9), "rounded": True}
        yield "fractions", settings
        if re.fullmatch("cublas[SZ].*(dotc?|asum|nrm2|mv|gemm|rk|mm)_v2", f.name):
            yield (
                "many fractions",
                settings | {"m": 170, "n": 40000 if f.family in LEVEL_1 else 300},
            )


def scalars(f):
    """What is multiplied by zero is not read, except by `scal`."""
    written = [name for name in ("C", "y") if name in f.parameters][:1]
    inputs = [name for name, it in f.parameters.items() if it.constant or name == "B"]
    factors, addends = (["A"], ["B"]) if f.family == "geam" else (inputs, written)
    for alpha, beta, on_device in itertools.product((0, 1), (0, 1, 2), (False, True)):
        if "alpha" in f.parameters and ("beta" in f.parameters or beta == 1):
            values = dict.fromkeys(factors * (alpha == 0), "unread")
            values |= dict.fromkeys(addends * (beta == 0) + ["x"] * (f.family == "scal"), "NaN")
            settings = {"alpha": (alpha, 0), "beta": (beta, 0), "on_device": on_device}
            label = f"alpha {alpha} beta {beta}" + " on the device" * on_device
            yield label, settings | {"values": values}


def empty(f):
    """An operand without elements is a null pointer."""
    for name in SIZES:
        if name in f.parameters:
            yield f"{name} 0", {name: 0}
            yield f"{name} 0 on the device", {name: 0, "on_device": True}
            if name == "k" and "beta" in f.parameters:
                yield "k 0 beta 1", {"k": 0, "beta": (1, 0)}
            for step in steps(f):
                yield f"{name} 0 and {step} 0", {name: 0, "replaced": {step: 0}}


def steps(f):
    return [name for name in f.parameters if name.startswith("ld")]


def special(f):
    for on_device in (False, True):
        for label, settings in special_values(f):
            yield label + " on the device" * on_device, settings | {"on_device": on_device}


def special_values(f):
    match f.family:
        case "rotg":
            for a, b in ROTG:
                yield f"{a} {b}", {"numbers": {"a": (a, b / 2 * bool(a)), "b": (b, -b / 4)}}
        case "rotmg":
            for numbers in ROTMG:
                named = zip(("d1", "d2", "x1", "y1"), ([it] for it in numbers), strict=True)
                yield " ".join(map(str, numbers)), {"numbers": dict(named)}
        case "rotm":
            yield from ((f"flag {param[0]}", {"numbers": {"param": param}}) for param in ROTM)
        case "nrm2" | "asum" | "amax" | "amin":
            yield from (
                (it, {"values": {"x": it}}) for it in ("zeros", "one NaN", "one infinity", "NaN")
            )
            if f.family == "nrm2":
                exponent = 1000 if f.parameters["x"].base.lower().count("double") else 100
                yield "huge", {"scale": 2.0**exponent, "n": 300}
                yield "tiny", {"scale": 2.0**-exponent, "n": 300}
        case "getrf" | "getri" | "getrs" | "matinv" | "geqrf" | "gels":
            # NVIDIA's library abandons an LU at a zero pivot, so that is tested with our own.
            unspecified = ("A",) if f.family == "getrf" else ("B", "C")
            singular = {"values": {"A": "singular"}, "unspecified": unspecified}
            yield "singular", singular | {"m": 7, "n": 6}
            for number in range(3 * (f.family == "getrf")):
                yield f"near pivots {number}", {"values": {"A": "fractions"}, "n": 3}
            yield "wide", {"m": 3, "n": 5}
            for name in sorted({"P", "devInfo"} & set(f.parameters)):
                yield f"no {name}", {"values": {"A": "dominant"}, "replaced": {name: None}}
        case "trmm" if "C" in f.parameters:
            for uplo, side in itertools.product("LU", "LR"):
                settings = {"uplo": uplo, "side": side, "sizes": (70, 37), "in_place": "B"}
                yield f"in place {uplo} {side}", settings
        case "geam":
            for name, trans, transb in ("ANT", "BTN", "ATN", "BNT"):
                settings = {"trans": trans, "transb": transb, "m": 37, "n": 37, "in_place": name}
                yield f"into {name} {trans} {transb}", settings
            yield (
                "into A with another ldc",
                {"trans": "N", "in_place": "A", "replaced": {"ldc": 12}},
            )
            yield "no B", {"beta": (0, 0), "replaced": {"B": None}}
        case "dgmm":
            yield "in place", {"in_place": "A"}
        case "gemm" | "gemv" if f.name.count("Strided"):
            yield "one A for all", {"replaced": {"strideA": 0}}


def bad(f):
    """One argument at a time."""
    for name, parameter in f.parameters.items():
        written = name.startswith("inc") and not f.parameters[name[-1]].constant
        if name == "handle":
            wrong = [None]
        elif name in CHOICES:
            wrong = ["?"] if f.is_legacy else [len(CHOICES[name]), 9]
        elif name in (*SIZES, "group_count") and not f.is_xt:
            wrong = [-1]
        elif name.startswith("ld"):
            wrong = ["too small"] + [-1] * (not f.is_xt)
        elif name.startswith("inc"):
            # Where level 1 allows it, several threads would write one element.
            wrong = [] if written and f.family in LEVEL_1 and f.family != "scal" else [0]
        elif name == "algo":
            wrong = [-2, 0, 23, 24, 98, 99, 115, 116, 999]
        elif name.lower().endswith("type"):
            wrong = [55]
        else:
            wrong = [None] * (parameter.stars > 0 and is_checked_for_null(f, name))
        yield from ((f"{name} is {value}", {"replaced": {name: value}}) for value in wrong)


def is_checked_for_null(f, name):
    """NVIDIA's library dereferences the other pointers."""
    return not (f.is_legacy or f.is_xt) and name in ("alpha", "beta", "result", "info")


def type_parameters(f):
    return [name for name in f.parameters if name.lower().endswith("type")]


def usual_types(f):
    """The combinations that get cases of every shape. The first gets all the others too."""
    names = type_parameters(f)
    if "computeType" in names:
        rows = [(F32, F32, "32F"), (F16, F16, "16F"), (F16, F16, "32F"), (BF16, BF16, "32F")]
        rows += [(F16, F32, "32F"), (BF16, F32, "32F"), (F32, F32, "32F_FAST_TF32")]
        rows += [(I8, I32, "32I"), (I8, F32, "32F"), (CI8, C32, "32F"), (C64, C64, "64F")]
    elif "Atype" in names:
        rows = (
            [(F32, F32), (F16, F16), (I8, F32)] if "Sgemm" in f.name else [(C32, C32), (CI8, C32)]
        )
    else:
        rows = [(F32,) * 3, (F16, F16, F32), (BF16, BF16, F32), (F16, F32, F32)]
    return [spread(names, row) for row in rows]


def spread(names, row):
    """A row has the inputs' type, that of the result or the scalars, and that of the arithmetic."""
    inputs = ("Atype", "Btype", "xType", "yType", "abType", "d1Type", "d2Type", "x1Type", "y1Type")
    arithmetic = ("computeType", "executionType")
    return {name: row[0 if name in inputs else 2 if name in arithmetic else 1] for name in names}


def typed(f):
    """Every combination of types, whether it is supported or not."""
    names = type_parameters(f)
    if f.family == "gemm" and not (names or f.is_legacy or f.is_xt):
        yield from ((f"math mode {math}", {"math": math}) for math in (1, 2, 3, 16))
    if not names:
        return
    types = [F16, BF16, F32, F64, C32, C64, I8] + ([CI8, I32] if "Atype" in names else [C16])
    last = COMPUTE if "computeType" in names else types[:6]
    every = [spread(names, row) for row in itertools.product(types, types, last)]
    if re.search("Gemm(Strided)?BatchedEx", f.name):
        every = every[::7]
    every += [usual_types(f)[0] | {name: F64} for name in names if name != "computeType"]
    for label, chosen in {describe(it): it for it in every}.items():
        yield label, {"types": chosen, "sizes": (8,), "padding": 4, "aligned": True}
    if "computeType" in names:
        settings = {"types": spread(names, (I8, I32, "32I")), "trans": "T", "transb": "N"}
        settings |= {"m": 7, "n": 5, "k": 13, "padding": 3}
        yield "bytes in odd sizes", settings | {"aligned": True}
        yield "misaligned bytes", settings
    for label, chosen in {describe(it): it for it in usual_types(f)[1:]}.items():
        for shape, settings in itertools.chain(ordinary(f), list(scalars(f))[6:8]):
            if I32 in chosen.values() and shape[-1] not in "13":
                # Only for these does NVIDIA's library always have a kernel.
                settings |= {"sizes": (4, 12, 36), "padding": 4, "aligned": True}
                settings |= {"trans": "T", "transb": "N"}
            yield f"{label} {shape}", settings | {"types": chosen}


def describe(types):
    return " ".join(getattr(it, "name", it) for it in types.values())
