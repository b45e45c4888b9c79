"""Transforms, each compared with NumPy's in a higher precision."""

import math
from contextlib import nullcontext
from ctypes import byref, c_size_t
from dataclasses import dataclass

import numpy as np
from harness.elements import BF16, C16, C32, C64, F16, F32, F64, Type
from harness.samples import FRACTIONS

from .library import FORWARD, INVERSE, TYPES, ints, longs

CBF16 = Type("cbf16", 15, np.uint16, 2**-8, 2)
PRECISIONS = {"f32": (F32, C32), "f64": (F64, C64), "f16": (F16, C16), "bf16": (BF16, CBF16)}
KINDS = ["forward", "inverse", "from real", "to real"]
# The greatest error, in units of the last place of the results' root mean square.
UNITS = 32


@dataclass
class Layout:
    embed: tuple
    stride: int
    distance: int

    def indices(self, batch, shape):
        steps = [self.stride * math.prod(self.embed[axis + 1 :]) for axis in range(len(shape))]
        return sum(
            step * index
            for step, index in zip([self.distance, *steps], np.indices((batch, *shape)))
        )


def dense(shape):
    return Layout(shape, 1, math.prod(shape))


def make(fft, plan, maker, shape, layouts, types, batch, work):
    """By `MakePlanMany`, `MakePlanMany64`, `XtMakePlanMany`, or else the one for the rank."""
    array = ints if maker == "MakePlanMany" else longs
    given = [(array(it.embed), it.stride, it.distance) if it else (None, 7, 9) for it in layouts]
    start = (plan, len(shape), array(shape))
    if maker == "XtMakePlanMany":
        source, target = (it.code for it in types)
        inner = max(types, key=lambda it: it.parts).code
        return fft.XtMakePlanMany(*start, *given[0], source, *given[1], target, batch, work, inner)
    code = TYPES[name_of(types)]
    if maker:
        return getattr(fft, maker)(*start, *given[0], *given[1], code, batch, work)
    batches = [batch] * (len(shape) == 1)
    return getattr(fft, f"MakePlan{len(shape)}d")(plan, *shape, code, *batches, work)


def name_of(types):
    return "2".join({F32: "R", C32: "C", F64: "D", C64: "Z"}[it] for it in types)


def transform(fft, memory, kind, precision, shape, batch=1, **settings):
    real, complex_ = PRECISIONS[precision]
    types = [real if kind == it else complex_ for it in ("from real", "to real")]
    half = (*shape[:-1], shape[-1] // 2 + 1)
    shapes = [half if kind == it else shape for it in ("to real", "from real")]
    in_place, layouts = settings.get("in_place"), settings.get("layouts", [None, None])
    padded = (*shape[:-1], 2 * half[-1])
    usual = [dense(padded if in_place and it is real else of) for it, of in zip(types, shapes)]
    places = [(it or or_).indices(batch, of) for it, or_, of in zip(layouts, usual, shapes)]

    # Whatever is no element must stay as it is.
    counts = [(int(at.max()) + 4) * it.parts // 2 * 2 for at, it in zip(places, types)]
    source, target = (
        real.decode(real.encode(np.resize(memory.draw(min(count, 500_009), FRACTIONS), count)))
        for count in ([max(counts)] * 2 if in_place else counts)
    )
    view = lambda numbers, side: numbers.view(complex) if types[side].parts == 2 else numbers
    axes = range(1, len(shape) + 1)
    if kind == "to real":
        signal = np.resize(memory.draw(100_003, FRACTIONS), (batch, *shape))
        view(source, 0)[places[0]] = np.fft.rfftn(signal, axes=axes, norm="ortho")
        source = real.decode(real.encode(source))
    data = view(source, 0)[places[0]] * (np.longdouble(1) if real is F64 else 1)
    exact = {
        "forward": lambda: np.fft.fftn(data, axes=axes),
        "inverse": lambda: np.fft.ifftn(data, axes=axes, norm="forward"),
        "from real": lambda: np.fft.rfftn(data, axes=axes),
        "to real": lambda: np.fft.irfftn(data, shape, axes=axes, norm="forward"),
    }[kind]()

    first = memory.put("in", real, source)
    second = first if in_place else memory.put("out", real, target)
    is_xt = real in (F16, BF16) or settings.get("maker") == "XtMakePlanMany"
    maker = settings.get("maker", "MakePlanMany" if any(layouts) or batch > 1 else None)
    direction = FORWARD if kind in ("forward", "from real") else INVERSE
    with fft.plan() as plan:
        work, lends = c_size_t(), settings.get("lends")
        assert fft.SetAutoAllocation(plan, int(not lends)) == 0
        maker = "XtMakePlanMany" if is_xt else maker
        if status := make(fft, plan, maker, shape, layouts, types, batch, byref(work)):
            return ["plan", status]
        if lends:
            area = memory.put("work", F32, np.zeros(work.value // 4 + 1))
            memory.put("guard", F32, np.zeros(1024))
            assert fft.SetWorkArea(plan, area) == 0
        assert fft.SetStream(plan, fft.stream) == 0
        execute = fft.XtExec if is_xt else getattr(fft, "Exec" + name_of(types))
        with memory.on_device(), fft.capturing() if settings.get("captured") else nullcontext():
            status = execute(plan, first, second, direction)
    if status:
        return ["execution", status]

    before, after = memory.numbers()
    result = view(after["in" if in_place else "out"], 1)
    error = np.abs(result[places[1]] - exact).max() / np.sqrt(np.mean(np.abs(exact) ** 2))
    units = error / real.epsilon
    words = ["as NumPy" if units <= (UNITS if real.epsilon < 1e-6 else UNITS / 2) else "differs"]
    if not in_place:
        result[places[1]] = view(before["out"], 1)[places[1]]
        kept = ["out", "guard"] if kind == "to real" else ["out", "guard", "in"]
        words += [f"spoils {it}" for it in kept if np.any(before.get(it) != after.get(it))]
    return [*words, f"# {units:.1f} units, {work.value} bytes"]


def advanced(kind, shape, batch):
    """Pairs of layouts that are not the usual ones."""
    half = (*shape[:-1], shape[-1] // 2 + 1)
    shapes = [half if kind == it else shape for it in ("to real", "from real")]
    wider = [tuple(length + 2 + 2 * side for length in of) for side, of in enumerate(shapes)]
    yield "padded", [Layout(of, 1, math.prod(of) + 6) for of in wider]
    yield "strided", [Layout(of, by, by * math.prod(of) + 2) for of, by in zip(wider, (2, 3))]
    yield "interleaved", [Layout(of, batch, 1) for of in shapes]
    yield "transposing", [Layout(shapes[0], batch, 1), dense(shapes[1])]
    if kind != "to real":
        yield "overlapping", [Layout(shapes[0], 1, 2), dense(shapes[1])]
        yield "repeated", [Layout(shapes[0], 1, 0), dense(shapes[1])]


def settings_for(kind, precision):
    if precision in ("f16", "bf16"):
        for shape in [(1,), (2,), (4,), (64,), (8192,), (12,), (8, 32), (4, 8, 16), (6, 8)]:
            yield "plain", {"shape": shape, "batch": 3}
        yield "in place", {"shape": (16, 16), "in_place": True}
        for name, layouts in advanced(kind, (16,), 4):
            yield name, {"shape": (16,), "batch": 4, "layouts": layouts}
        return
    for length in [*range(1, 19), 30, 49, 64, 121, 127, 143, 210, 256, 257, 509, 514, 1000, 1024]:
        yield "plain", {"shape": (length,), "batch": 19}
    for length in [1, 2, 97, 128, 360, 1001, 4096, 10_007, 20_014, 3**9, 1 << 16, 100_000]:
        yield "plain", {"shape": (length,)}
    squares = [(1, 1), (1, 8), (8, 1), (5, 7), (32, 48), (263, 6), (6, 263), (3, 5000), (5000, 3)]
    for shape in [*squares, (2, 3, 4), (4, 1, 5), (17, 9, 11), (28, 25, 32)]:
        yield "plain", {"shape": shape}
    for shape in [(1,), (6,), (9,), (263,), (600,), (8192,), (12, 10), (7, 9), (6, 5, 8)]:
        for batch in (1, 3):
            yield "in place", {"shape": shape, "batch": batch, "in_place": True}
    for shape, batch in [((20,), 35), ((263,), 2), ((6000,), 2), ((6, 9), 5), ((3, 4, 6), 18)]:
        for name, layouts in advanced(kind, shape, batch):
            yield name, {"shape": shape, "batch": batch, "layouts": layouts}
    for shape in [(20,), (6, 8)]:
        for name, layouts in list(advanced(kind, shape, 4))[:3]:
            if kind in ("forward", "inverse"):
                same = {"layouts": layouts[:1] * 2, "in_place": True}
                yield f"{name} in place", {"shape": shape, "batch": 4, **same}
    for shape in [(1009,), (30_000,), (12, 10, 14)]:
        common = {"shape": shape, "batch": 2}
        yield "work area", {**common, "lends": True, "maker": "MakePlanMany64"}
        yield "captured", {**common, "captured": True, "maker": "XtMakePlanMany"}
    yield "in parts", {"shape": (263,), "batch": 700, "lends": True}


def cases():
    for precision in PRECISIONS:
        for kind in KINDS:
            for name, settings in settings_for(kind, precision):
                sizes = "x".join(map(str, settings["shape"]))
                label = f"{precision} {kind} {name} {settings.get('batch', 1)} of {sizes}"
                yield label, transform, {"kind": kind, "precision": precision, **settings}
    layout = Layout((9, 10), 2, 200)
    for side, layouts in [("input", [layout, None]), ("output", [None, layout])]:
        common = {"kind": "forward", "precision": "f32", "shape": (4, 6), "batch": 2}
        yield f"a layout only for the {side}", transform, {**common, "layouts": layouts}
    # As GROMACS has them; and rows that have no room for their results, whose places differ.
    for kind, order in [("from real", 1), ("to real", -1)]:
        for name, row in [("padded", 10), ("tight", 8)]:
            layouts = [dense((6, 5, row)), dense((6, 5, 5))][::order]
            common = {"kind": kind, "precision": "f32", "shape": (6, 5, 8), "in_place": True}
            yield f"{kind} in place with {name} rows", transform, {**common, "layouts": layouts}
