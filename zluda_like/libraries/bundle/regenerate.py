#!/usr/bin/env python3
"""Adds the names that a release of one of NVIDIA's libraries exports to names/LIBRARY.txt.

    pip install nvidia-cublas
    regenerate.py cublas SITE_PACKAGES/nvidia/cu13/{include,lib/libcublas.so.13}

The arguments after LIBRARY are folders of headers and the library, or its link stub, in any order.
The names come from its dynamic symbol table, or without a library from the headers. Older releases'
names stay, as programs still ask for them. Each is marked by what the headers say that it returns:

    status   the library's status
    text     a string
    value    anything else, or nothing
    private  no header declares it, but NVIDIA's other libraries import it
"""

import re
import subprocess
import sys
from pathlib import Path

NAMES = Path(__file__).parent / "names"


def exported(library: Path) -> set[str]:
    command = ["nm", "--dynamic", "--defined-only", "--without-symbol-versions", str(library)]
    rows = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return {name for _, kind, name in map(str.split, rows) if kind == "T"}


def declared(header: Path) -> dict[str, str]:
    """The kind of each function that a header declares."""
    code = header.read_text(errors="replace").replace("\\\n", " ")
    code = re.sub(r"/\*.*?\*/|//[^\n]*|^[ \t]*#[^\n]*", " ", code, flags=re.DOTALL | re.MULTILINE)
    kinds = {}
    for statement in re.split(r"[;{}]", code):
        # Macros such as DEPRECATED(13.0) stand before the name.
        statement = re.sub(r"\b[A-Z_]+\([^()]*\)", " ", statement)
        found = re.fullmatch(r"\s*(\w[\w\s*]*?)\s*\b(\w+)\s*\(.*\)\s*", statement, flags=re.DOTALL)
        if found and not {"return", "static", "typedef"} & set(found[1].split()):
            result, name = found.groups()
            is_status = re.search(r"(Status_t|Return_t|Result(_t)?)\b", result)
            is_text = re.search(r"char\s*\*", result)
            kinds[name] = "status" if is_status else "text" if is_text else "value"
    return kinds


def main(library: str, *sources: str) -> None:
    file = NAMES / f"{library}.txt"
    names = dict(map(str.split, file.read_text().splitlines())) if file.exists() else {}
    paths = [Path(source) for source in sources]
    headers = [header for path in paths for header in sorted(path.glob("*.h"))]
    kinds = {name: kind for header in headers for name, kind in declared(header).items()}
    found = [name for path in paths if path.is_file() for name in exported(path)] or list(kinds)
    names = dict.fromkeys(found, "private") | names
    file.write_text("".join(f"{name} {kinds.get(name, names[name])}\n" for name in sorted(names)))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
