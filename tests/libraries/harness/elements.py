"""Element types. A test's numbers are doubles, with a complex one as two, until they are encoded."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Type:
    name: str
    code: int  # As a `cudaDataType`.
    stored: type
    epsilon: float = 0
    parts: int = 1

    def size(self):
        return np.dtype(self.stored).itemsize * self.parts

    def encode(self, numbers):
        if self is BF16:
            return (numbers.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).tobytes()
        if not self.epsilon:
            numbers = np.where(np.isnan(numbers), 99, numbers)
        return numbers.astype(self.stored).tobytes()

    def decode(self, data):
        numbers = np.frombuffer(data, self.stored)
        if self is BF16:
            numbers = (numbers.astype(np.uint32) << 16).view(np.float32)
        return numbers.astype(np.float64)


F16 = Type("f16", 2, np.float16, 2**-11)
BF16 = Type("bf16", 14, np.uint16, 2**-8)
F32 = Type("f32", 0, np.float32, 2**-24)
F64 = Type("f64", 1, np.float64, 2**-53)
C16 = Type("c16", 6, np.float16, 2**-11, 2)
C32 = Type("c32", 4, np.float32, 2**-24, 2)
C64 = Type("c64", 5, np.float64, 2**-53, 2)
I8 = Type("i8", 3, np.int8)
CI8 = Type("ci8", 7, np.int8, 0, 2)
I32 = Type("i32", 10, np.int32)
I64 = Type("i64", 24, np.int64)

DECLARED = {
    "float": F32,
    "double": F64,
    "cuComplex": C32,
    "cuDoubleComplex": C64,
    "__half": F16,
    "__nv_bfloat16": BF16,
    "int64_t": I64,
}

COMPUTE = {
    "16F": 64,
    "16F_PEDANTIC": 65,
    "32F": 68,
    "32F_PEDANTIC": 69,
    "64F": 70,
    "64F_PEDANTIC": 71,
    "32I": 72,
    "32I_PEDANTIC": 73,
    "32F_FAST_16F": 74,
    "32F_FAST_16BF": 75,
    "32F_FAST_TF32": 77,
    "32F_EMULATED": 78,
    "64F_EMULATED": 79,
    # Programs in C still pass a data type here.
    "16F_DATA": 2,
    "32F_DATA": 0,
    "64F_DATA": 1,
    "32I_DATA": 10,
    "32F_COMPLEX": 4,
    "64F_COMPLEX": 5,
}


def scalars_of(compute, output):
    """The type of `alpha` and `beta`."""
    real, complex_ = {"16F": (F16, C16), "32F": (F32, C32), "64F": (F64, C64), "32I": (I32, I32)}[
        compute[:3]
    ]
    return complex_ if output.parts == 2 else real
