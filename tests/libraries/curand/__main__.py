"""Usage: python -m curand INCLUDE_FOLDER [PATTERN | computed]

Calls cuRAND in every case, or in those that match, and prints what each did.
"""

import re
import sys

from . import cases, computed, tables
from .script import Library, Script

if __name__ == "__main__":
    library, pattern = Library(), "".join(sys.argv[2:3])
    if pattern == "computed":
        computed.check(library)
        sys.exit()
    scripts = [(text, Script(text).run, ()) for text in cases.scripts()]
    for label, run, arguments in [*scripts, *tables.cases()]:
        if re.search(pattern, label):
            print(f"{label}:", end=" ", flush=True)
            print(*run(library, *arguments))
