"""The operands of each family of routines, as cuBLAS's manual gives them for a case `c`."""

from dataclasses import dataclass

EVERY = 1 << 30


@dataclass
class Operand:
    rows: int
    columns: int = 1
    step: str = None  # The parameter that is its leading dimension, or its increment.
    storage: str = "full"  # Or "vector", "band" or "packed".
    below: int = EVERY  # How many diagonals are referenced on each side of the main one.
    above: int = EVERY
    unit: bool = False  # The main one is not.
    values: str = "integers"  # One of `operands.VALUES`.


def vector(n, step, **more):
    return Operand(n, 1, step, "vector", **more)


def turned(trans, rows, columns):
    return (rows, columns) if trans == "N" else (columns, rows)


def triangle(c, n, step, storage="full", **more):
    width = c.k if storage == "band" else EVERY
    below, above = (width, 0) if c.uplo == "L" else (0, width)
    return Operand(n, n, step, storage, below, above, c.diag == "U", **more)


def stored(c, storage, **more):
    name, step = ("AP", None) if storage == "packed" else ("A", "lda")
    return {name: triangle(c, c.n, step, storage, **more)}


def x_and_y(c, **more):
    return {"x": vector(c.n, "incx", **more), "y": vector(c.n, "incy")}


def general_by_vector(c, *band):
    outputs, inputs = turned(c.trans, c.m, c.n)
    a = Operand(c.m, c.n, "lda", *band)
    return {"A": a, "x": vector(inputs, "incx"), "y": vector(outputs, "incy")}


def with_vectors(storage, **more):
    return lambda c: stored(c, storage, **more) | x_and_y(c)


def outer(c):
    return {"x": vector(c.m, "incx"), "y": vector(c.n, "incy"), "A": Operand(c.m, c.n, "lda")}


def two_into_one(c, a, b):
    a, b = Operand(*turned(c.trans, *a), "lda"), Operand(*turned(c.transb, *b), "ldb")
    return {"A": a, "B": b, "C": Operand(c.m, c.n, "ldc")}


def rank_k(c):
    shape = turned(c.trans, c.n, c.k)
    return {"A": Operand(*shape, "lda"), "B": Operand(*shape, "ldb"), "C": triangle(c, c.n, "ldc")}


def from_a_side(c, **more):
    order = c.m if c.side == "L" else c.n
    a = {"A": triangle(c, order, "lda", **more), "AP": triangle(c, order, None, "packed")}
    return a | {"B": Operand(c.m, c.n, "ldb"), "C": Operand(c.m, c.n, "ldc")}


def by_diagonal(c):
    x = vector(c.m if c.side == "L" else c.n, "incx")
    return {"A": Operand(c.m, c.n, "lda"), "x": x, "C": Operand(c.m, c.n, "ldc")}


def square(values):
    return lambda c: (
        {
            "A": Operand(c.n, c.n, "lda", values=values),
            "P": Operand(c.n * c.batches, values="pivots"),
            "B": Operand(c.n, c.nrhs, "ldb"),
            "C": Operand(c.n, c.n, "ldc"),
        }
        | ({} if "nrhs" in c.parameters else {"info": Operand(c.batches, values="NaN")})
    )


def rectangular(c):
    return {
        "A": Operand(c.m, c.n, "lda", values="shuffled"),
        "Tau": Operand(min(c.m, c.n)),
        "C": Operand(c.m, c.nrhs, "ldc"),
        "devInfo": Operand(c.batches, values="NaN"),
    }


LEVEL_1 = {
    **dict.fromkeys(
        ["nrm2", "asum", "dot", "dotu", "dotc", "scal", "axpy", "copy", "swap", "rot", "rotm"],
        x_and_y,
    ),
    **dict.fromkeys(("amax", "amin"), lambda c: x_and_y(c, values="peaks")),
}
FAMILIES = {
    **LEVEL_1,
    **dict.fromkeys(("rotg", "rotmg"), lambda c: {}),
    "gemv": general_by_vector,
    "gbmv": lambda c: general_by_vector(c, "band", c.kl, c.ku),
    **dict.fromkeys(["symv", "hemv", "trmv", "syr", "her", "syr2", "her2"], with_vectors("full")),
    **dict.fromkeys(["sbmv", "hbmv", "tbmv"], with_vectors("band")),
    **dict.fromkeys(["spmv", "hpmv", "tpmv", "spr", "hpr", "spr2", "hpr2"], with_vectors("packed")),
    "trsv": with_vectors("full", values="dominant"),
    "tbsv": with_vectors("band", values="dominant"),
    "tpsv": with_vectors("packed", values="dominant"),
    **dict.fromkeys(("ger", "geru", "gerc"), outer),
    "gemm": lambda c: two_into_one(c, (c.m, c.k), (c.k, c.n)),
    "geam": lambda c: two_into_one(c, (c.m, c.n), (c.m, c.n)),
    **dict.fromkeys(["syrk", "herk", "syr2k", "her2k", "syrkx", "herkx"], rank_k),
    **dict.fromkeys(["symm", "hemm", "spmm", "trmm"], from_a_side),
    "trsm": lambda c: from_a_side(c, values="dominant"),
    "dgmm": by_diagonal,
    **dict.fromkeys(("tpttr", "trttp"), lambda c: stored(c, "full") | stored(c, "packed")),
    **dict.fromkeys(("getrf", "matinv"), square("shuffled")),
    **dict.fromkeys(("getri", "getrs"), square("dominant")),
    **dict.fromkeys(("geqrf", "gels"), rectangular),
}
FACTORISATIONS = {"getrf", "getri", "getrs", "matinv", "geqrf", "gels"}
# The others are exact on small integers, in any order of summing.
ROUNDED = FACTORISATIONS | {"nrm2", "rotg", "rotmg", "trsv", "tbsv", "tpsv", "trsm"}
