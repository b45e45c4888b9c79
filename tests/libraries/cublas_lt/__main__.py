"""Usage: python -m cublas_lt INCLUDE_FOLDER [PATTERN | computed]

Calls cuBLASLt in every case, or in those that match, and prints what each did.
"""

import itertools

from harness.client import Client, report

from . import descriptors, matmul_cases, transform

CASES = list(itertools.chain(descriptors.cases(), matmul_cases.cases(), transform.cases()))

if __name__ == "__main__":
    report(Client("libcublasLt.so.13", "cublasLt"), CASES)
