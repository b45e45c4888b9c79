"""Calls every function of cuBLAS, and prints what each did."""

import argparse
import os
import re
import sys

import numpy as np

from . import header
from .cases import cases
from .helpers import CHECKS
from .library import Library
from .routines import Call
from .unchecked import known_status, stand_in


def answer(blas, function, case):
    name = function.name
    if blas.is_nvidias:
        if status := known_status(f"{name} {case.label}"):
            return status
        name = stand_in(function, case)
    call = Call(blas, function, case)
    return call.answer(*call.run(name))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("include", help="the folder of NVIDIA's headers")
    parser.add_argument("--functions", default="", help="a pattern that their names contain")
    parser.add_argument("--cases", default="", help="a pattern that their labels contain")
    parser.add_argument("--library", default="libcublas.so.13")
    parser.add_argument("--record", action="store_true", help="the library is NVIDIA's")
    options = parser.parse_args()
    if options.record:
        # It prints its own complaints of bad arguments.
        sys.stdout = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
    np.seterr(all="ignore")
    blas = Library(options.library, header.functions(options.include), options.record)
    has_name, has_label = (re.compile(it).search for it in (options.functions, options.cases))
    for name, function in blas.functions.items():
        if function.family and has_name(name):
            for case in cases(function, has_label):
                print(f"{name} {case.label}: {answer(blas, function, case)}")
    for check in CHECKS:
        for label, words in check(blas):
            if has_name(label.split()[0]):
                print(f"{label}:", *words)


if __name__ == "__main__":
    main()
