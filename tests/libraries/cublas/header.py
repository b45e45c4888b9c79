"""The functions that NVIDIA's headers declare, so that every call is made as a C compiler would."""

import ctypes
import re
from dataclasses import dataclass
from pathlib import Path

from .families import FAMILIES

PROTOTYPE = re.compile(r"(\w+\*?)\s+CUBLASWINAPI\s+(\w+)\s*\(([^)]*)\)\s*;")
ROUTINE = re.compile(
    rf"cublas(?:Xt)?(I?[SDCZ]?|Sc|Dz|Cs|Zd|H|HS[HS]|TS[TS])({'|'.join(FAMILIES)})"
    r"(3m)?(Grouped|Strided)?(Batched)?(Ex)?(_v2)?(_64)?",
    re.IGNORECASE,
)
# The headers call one thing by several names.
SYNONYMS = {
    "batchCount": "batches",
    "batchSize": "batches",
    "group_size": "batches",
    "mode": "side",
    "transa": "trans",
    "devIpiv": "P",
    "executiontype": "executionType",
    "lda_inv": "ldc",
    "Ainv": "C",
    "sparam": "param",
    "ca": "a",
    "cb": "b",
    "cs": "s",
    **{f"s{name}": name for name in ("a", "b", "c", "s", "d1", "d2", "x1", "y1")},
}


def complex_of(part):
    return type("Complex", (ctypes.Structure,), {"_fields_": [("x", part), ("y", part)]})


BY_VALUE = {
    "void": None,
    "char": ctypes.c_char,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "cuComplex": complex_of(ctypes.c_float),
    "cuDoubleComplex": complex_of(ctypes.c_double),
    "int64_t": ctypes.c_int64,
    "long long int": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "char*": ctypes.c_char_p,
    **dict.fromkeys(
        ("cublasHandle_t", "cublasXtHandle_t", "cudaStream_t", "cublasLogCallback"), ctypes.c_void_p
    ),
}


@dataclass
class Parameter:
    name: str
    base: str  # The type, without `const` and stars.
    stars: int
    constant: bool

    @classmethod
    def parse(cls, text):
        *words, name = (word for word in re.findall(r"\w+", text) if word != "const")
        name = re.sub(r"_?[aA]rray$", "", name)
        stars = text.count("*") + text.count("[")
        return cls(SYNONYMS.get(name, name), " ".join(words), stars, text.startswith("const"))

    def ctype(self):
        return ctypes.c_void_p if self.stars else BY_VALUE.get(self.base, ctypes.c_int)


class Function:
    def __init__(self, returns, name, parameters):
        self.name, self.returns = name, returns
        texts = (text.strip() for text in parameters.split(","))
        self.parameters = {p.name: p for p in (Parameter.parse(t) for t in texts if t != "void")}
        routine = ROUTINE.fullmatch(name)
        self.family = routine and routine[2].lower()
        self.is_legacy = "handle" not in self.parameters
        self.is_xt = name.startswith("cublasXt")
        self.is_grouped = "group_count" in self.parameters

    def bind(self, library):
        function = library[self.name]
        function.argtypes = [parameter.ctype() for parameter in self.parameters.values()]
        function.restype = BY_VALUE.get(self.returns, ctypes.c_int)
        return function


def functions(include):
    found = {}
    for header in ("cublas_api.h", "cublas.h", "cublasXt.h"):
        text = re.sub(r"/\*.*?\*/|//[^\n]*", "", Path(include, header).read_text(), flags=re.DOTALL)
        found |= {match[1]: Function(*match) for match in PROTOTYPE.findall(text)}
    return found
