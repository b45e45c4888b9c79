"""Descriptors and their attributes, the queries about algorithms, and the small functions."""

import ctypes
import struct
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p, create_string_buffer

from harness.device import made

from .matmul import RESULT_BYTES

# What each is created with, its size in place, and one more than its last attribute.
KINDS = {
    "MatrixLayout": ((0, 5, 7, 9), 64, 9),
    "MatmulDesc": ((68, 0), 256, 38),
    "MatrixTransformDesc": ((0,), 64, 4),
    "MatmulPreference": ((), 64, 13),
    "EmulationDesc": ((), 64, 6),
}
F32_PRODUCT = (68, 0, 0, 0, 0, 0)


def get(getter, descriptor, number):
    size, value = c_size_t(0), create_string_buffer(64)
    if status := getter(descriptor, number, None, 0, byref(size)):
        return f"status {status}", 0
    status = getter(descriptor, number, value, size.value, None)
    return f"status {status} {value.raw[: size.value].hex()}", size.value


def attribute(lt, _, kind, number):
    """Its default and size, in a descriptor of either sort, and whether it keeps a value."""
    arguments, size, _ = KINDS[kind]
    getter, setter = getattr(lt, kind + "GetAttribute"), getattr(lt, kind + "SetAttribute")
    created, in_place = (
        made(getattr(lt, kind + "Create"), *arguments),
        create_string_buffer(b"\xff" * size),
    )
    getattr(lt, kind + "Init_internal")(in_place, size, *arguments)
    (default, size), spare = get(getter, created, number), create_string_buffer(64)
    words = [default, get(getter, in_place, number)[0] == default]
    for value in (1, 77, -1):
        words += [
            setter(in_place, number, struct.pack("q", value), size or 4),
            get(getter, in_place, number)[0],
        ]
    words += [
        setter(created, number, spare, size + 1),
        getter(created, number, spare, size + 1, None),
    ]
    getattr(lt, kind + "Destroy")(created)
    return words


def misuse(lt, _, kind):
    arguments, size, _ = KINDS[kind]
    create, init, getter, setter = (
        getattr(lt, kind + it) for it in ("Create", "Init_internal", "GetAttribute", "SetAttribute")
    )
    descriptor, spare, written = made(create, *arguments), create_string_buffer(512), c_size_t(0)
    return [
        *(
            init(spare, 4, *arguments),
            init(spare, size + 8, *arguments),
            getattr(lt, kind + "Destroy")(None),
        ),
        *(
            setter(descriptor, 0, None, 4),
            setter(descriptor, 0, spare, 2),
            setter(descriptor, 99, spare, 4),
        ),
        *(
            getter(descriptor, 0, None, 4, None),
            getter(descriptor, 0, spare, 0, None),
            getter(descriptor, 0, spare, 2, None),
        ),
        *(getter(descriptor, 0, spare, 4, byref(written)), written.value),
    ]


def call(lt, _, name, arguments):
    """`...` stands for room for a result."""
    room = (create_string_buffer(512) if it is ... else it for it in arguments)
    return [getattr(lt, name)(*(lt.handle if it == "handle" else it for it in room))]


def algorithms(lt, _):
    """As a program's own search does it, though what it finds differs between devices."""
    ids, count, algorithm = (c_int * 4)(), c_int(0), create_string_buffer(64)
    words = [lt.MatmulAlgoGetIds(lt.handle, *F32_PRODUCT, 4, ids, byref(count)), count.value > 0]
    words.append(lt.MatmulAlgoInit(lt.handle, *F32_PRODUCT, ids[0], algorithm))
    for number in range(24):
        size = c_size_t(0)
        status = lt.MatmulAlgoCapGetAttribute(algorithm, number, None, 0, byref(size))
        words.append(f"cap{number}={status}/{'list' if number in (6, 13) else size.value}")
    for number in range(1, 10):
        words.append(f"config{number}={get(lt.MatmulAlgoConfigGetAttribute, algorithm, number)[0]}")
    words += [
        lt.MatmulAlgoConfigSetAttribute(algorithm, number, byref(c_int(0)), 4)
        for number in (0, 4, 7, 99)
    ]
    return words


def search(lt, _, requested=3, without=None, preferred=None, expected=None):
    operation, layout = made(lt.MatmulDescCreate, 68, 0), made(lt.MatrixLayoutCreate, 0, 64, 64, 64)
    results, count = create_string_buffer(b"\x55" * RESULT_BYTES * 3), c_int(-7)
    given = {
        "preference": made(lt.MatmulPreferenceCreate),
        "results": results,
        "count": byref(count),
    }
    if preferred:
        lt.MatmulPreferenceSetAttribute(
            given["preference"], preferred[0], preferred[1], len(preferred[1])
        )
    preference, array, found = (None if name == without else it for name, it in given.items())
    described = (lt.handle, operation, *[layout] * 4)
    status = lt.MatmulAlgoGetHeuristic(*described, preference, requested, array, found)
    assert expected in (None, status), status
    words = [status, min(count.value, 1)]
    if not status:
        checked, other = (
            create_string_buffer(RESULT_BYTES),
            made(lt.MatrixLayoutCreate, 1, 64, 64, 64),
        )
        doubles = (lt.handle, made(lt.MatmulDescCreate, 70, 1), *[other] * 4)
        words += [lt.MatmulAlgoCheck(*it, results, checked) for it in (described, doubles)]
        words += struct.unpack_from("qi", results, 64)
    return words


def names(lt, _):
    for function in ("cublasLtGetStatusName", "cublasLtGetStatusString"):
        text = ctypes.CFUNCTYPE(c_char_p, c_int)((function, lt.library))
        yield from (text(status).decode() for status in (0, 1, 3, 7, 8, 11, 13, 14, 15, 16, 99))


def settings(lt, _):
    major, capacity, handle = c_int(0), c_size_t(0), c_void_p()
    yield from (
        lt.GetProperty(0, byref(major)),
        major.value,
        lt.GetVersion() // 10000,
        lt.GetCudartVersion() // 1000,
    )
    yield from (
        lt.HeuristicsCacheGetCapacity(byref(capacity)),
        capacity.value,
        lt.HeuristicsCacheSetCapacity(99),
    )
    yield from (lt.HeuristicsCacheGetCapacity(byref(capacity)), capacity.value)
    yield from (lt.Create(byref(handle)), lt.Destroy(handle))


CALLS = [
    *[("MatmulDescCreate", (..., *it)) for it in ((55, 0), (68, 55), (68, 1), (0, 0))],
    *[
        ("MatrixLayoutCreate", (..., *it))
        for it in ((55, 1, 1, 1), (0, 0, 0, 0), (0, 4, 4, 2), (0, 4, 4, -4))
    ],
    ("MatrixTransformDescCreate", (..., 55)),
    *[(kind + "Create", (None, *it[0])) for kind, it in KINDS.items()],
    ("MatrixLayoutInit_internal", (None, 64, 0, 5, 7, 9)),
    *[(kind + "SetAttribute", (None, 0, ..., 4)) for kind in KINDS],
    *[(kind + "GetAttribute", (None, 0, ..., 4, None)) for kind in KINDS],
    *[
        ("MatmulAlgoGetIds", ("handle", *F32_PRODUCT, *it))
        for it in ((0, ..., ...), (1, None, ...), (1, ..., None))
    ],
    ("MatmulAlgoGetIds", ("handle", 70, 0, 0, 0, 0, 0, 1, ..., ...)),
    *[
        ("MatmulAlgoInit", ("handle", *F32_PRODUCT, *it))
        for it in ((-1, ...), (9999, ...), (0, None))
    ],
    ("MatmulAlgoInit", ("handle", 70, 0, 0, 0, 0, 0, 0, ...)),
    *[
        ("GetProperty", (9, ...)),
        ("GetProperty", (0, None)),
        ("Destroy", (None,)),
        ("Create", (None,)),
    ],
    *[
        ("LoggerSetLevel", (0,)),
        ("LoggerSetLevel", (9,)),
        ("LoggerSetMask", (0,)),
        ("LoggerForceDisable", ()),
    ],
    *[("LoggerSetCallback", (None,)), ("HeuristicsCacheGetCapacity", (None,))],
]


def cases():
    for kind, (_, _, count) in KINDS.items():
        yield f"{kind} misused", misuse, {"kind": kind}
        for number in range(count):
            yield f"{kind} attribute {number}", attribute, {"kind": kind, "number": number}
    for name, arguments in CALLS:
        label = " ".join("_" if it is ... else str(it) for it in arguments)
        yield f"{name} of {label}", call, {"name": name, "arguments": arguments}
    yield from ((it.__name__, it, {}) for it in (algorithms, search, names, settings))
    yield "search for none", search, {"requested": 0}
    for name in ("preference", "results", "count"):
        yield (
            f"search without {name}",
            search,
            {"without": name} | ({} if name == "preference" else {"expected": 7}),
        )
    yield "search for no implementation", search, {"preferred": (12, bytes(8))}
    yield "search with loose alignment", search, {"preferred": (5, struct.pack("i", 4))}
