"""Edits x86-64 libraries that were linked with a newer C library, so that this system's loads them.

They then ask for the first version of each function that has a newer one, and for `strtol` in place
of C23's `__isoc23_strtol`. A function that is truly new stays missing, and the loader names it.
"""

import os
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

SYMBOLS, VERSION_NEEDS = 11, 0x6FFFFFFE
C23_PREFIX = b"__isoc23_"


def numbers(text: bytes) -> list[int]:
    return [int(number) for number in re.findall(rb"\d+", text)]


def chain(image: bytearray, start: int) -> Iterator[int]:
    """Records of 16 bytes, each of which ends with the distance to the next."""
    yield start
    while step := struct.unpack_from("<I", image, start + 12)[0]:
        start += step
        yield start


def edit(image: bytearray, newest: list[int]) -> None:
    table, count = struct.unpack_from("<Q12xH", image, 40)
    sections = [struct.unpack_from("<4xI16xQQI", image, table + 64 * i) for i in range(count)]
    _, symbols, size, link = next(it for it in sections if it[0] == SYMBOLS)
    _, needs, _, _ = next(it for it in sections if it[0] == VERSION_NEEDS)

    def name(field: int) -> bytes:
        start = sections[link][1] + struct.unpack_from("<I", image, field)[0]
        return bytes(image[start : image.index(0, start)])

    for symbol in range(symbols, symbols + size, 24):
        if name(symbol).startswith(C23_PREFIX):
            (offset,) = struct.unpack_from("<I", image, symbol)
            struct.pack_into("<I", image, symbol, offset + len(C23_PREFIX))

    for library in chain(image, needs):
        entries = chain(image, library + struct.unpack_from("<I", image, library + 8)[0])
        versions = {it: numbers(name(it + 8)) for it in entries if name(it + 8)[:7] == b"GLIBC_2"}
        for entry in (it for it in versions if versions[it] > newest):
            first = min(versions, key=versions.__getitem__)
            for field in (0, 8):  # Its hash and its name.
                image[entry + field : entry + field + 4] = image[first + field : first + field + 4]


for path in map(Path, sys.argv[1:]):
    contents = bytearray(path.read_bytes())
    edit(contents, numbers((os.confstr("CS_GNU_LIBC_VERSION") or "").encode()))
    path.write_bytes(contents)
