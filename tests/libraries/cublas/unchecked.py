"""The cases that cannot be recorded from NVIDIA's library in a run with the others."""

import re

from .families import FACTORISATIONS

STATUSES = {
    # It gives these, and then fails or hangs in the next call.
    r"dot\w* result is None": 11,
    r"(gemv\w*Batched|Gemm\w*BatchedEx|getrsBatched)(_64)? batches is -1": 13,
    r"Matrix\w* \[3, [15], 4\] ([12] .|3 2)$": 11,
    # On the rest it crashes, or writes garbage. The status is the manual's.
    r"(gemm\w*(Ex|Batched)|(gemv|symv|hemv|scal|axpy)\w*|rk(3m)?Ex|trsmBatched|[DZ]trmm_v2)"
    r"(_64)? (alpha|beta) is None": 7,
    r"(getr[fis]|matinv)Batched info is None": 7,
    r"(gemv\w*|getrs)Batched(_64)? handle is None": 1,
    r"gemv\w* (trans is|incy is 0)": 7,
    r"rk(3m)?Ex c32 (?!c32)": 15,
    r"Vector\w* \[-1,": 7,
}
PATTERNS = {re.compile(text, re.IGNORECASE): status for text, status in STATUSES.items()}


def known_status(label):
    if "Grouped" in label:
        return None
    return next((status for pattern, status in PATTERNS.items() if pattern.search(label)), None)


def stand_in(function, case):
    """Changes a case to one whose answer must be the same, and gives the function to call."""
    # It reads some of what is multiplied by an `alpha` of 0.
    case.values = {name: "ones" if it == "unread" else it for name, it in case.values.items()}
    # The factorisations have no scalars, but some crash in this pointer mode.
    case.on_device &= function.family not in FACTORISATIONS
    # The 3m forms refuse an empty sum.
    return function.name.replace("rk3m", "rk") if case.k == 0 else function.name
