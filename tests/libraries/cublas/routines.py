"""Calls a routine on a case, and describes what it did."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
from harness.device import ARENA, Memory, digest
from harness.elements import COMPUTE, DECLARED, I32, I64, scalars_of

from .cases import CHOICES, Case
from .families import FAMILIES, ROUNDED
from .header import BY_VALUE
from .operands import fill, least_step

# The parameter that gives the type of a `void*`, where it is not named after it.
TYPED_BY = {"a": "abType", "b": "abType", "c": "csType", "s": "csType"}
NUMBERS = {"a": (3, 1), "b": (-4, 2), "c": (2, 0), "s": (-3, 1), "param": (-1, 2, 3, -2, 4)}
NUMBERS |= {"d1": [2], "d2": [3], "x1": [4], "y1": [1], "result": (77, 77), "info": [77]}


class Call:
    def __init__(self, blas, function, case):
        self.blas, self.function, self.case, self.memory = blas, function, case, Memory(blas)
        groups = [self.group(case)]
        if function.is_grouped:
            first = Case(
                function, "first group", types=case.types, aligned=True, padding=4, sizes=(4, 8)
            )
            groups.insert(0, self.group(first))
        self.arguments = {name: self.argument(name, groups) for name in function.parameters}
        if case.in_place:
            step = f"ld{case.in_place.lower()}"
            self.arguments["C"] = self.arguments[case.in_place]
            self.arguments["ldc"] = case.replaced.get("ldc", self.arguments[step])

    def type_of(self, name):
        base, types = self.function.parameters[name].base, self.case.types
        if base != "void":
            return DECLARED.get(base, I32)
        named = types.get(TYPED_BY.get(name, f"{name}Type")) or types.get(f"{name}type")
        return named or scalars_of(types["computeType"], types["Ctype"])

    def group(self, case):
        """Each parameter's value, with the operands placed in memory."""
        values = NUMBERS | vars(Case) | vars(case) | case.numbers | {"group_count": 2}
        values["handle"] = self.blas.xt_handle if self.function.is_xt else self.blas.handle
        values |= {
            name: COMPUTE[it] if isinstance(it, str) else it.code for name, it in case.types.items()
        }
        least = {}
        for name, operand in FAMILIES[self.function.family](case).items():
            if name in case.parameters:
                least[operand.step] = least_step(operand)
                step = least[operand.step] + case.padding * bool(operand.step)
                step = values.setdefault(operand.step or name + " step", step)
                operand = replace(operand, values=case.values.get(name, operand.values))
                values[name], values["stride" + name] = self.place(case, name, operand, step)
        for name, value in case.replaced.items():
            values[name] = least[name] - 1 if value == "too small" else value
        return values

    def place(self, case, name, operand, step):
        """The address of an operand, or those of its batches; and the stride between batches."""
        parameter, type_ = case.parameters[name], self.type_of(name)
        count = case.batches if parameter.stars == 2 or f"stride{name}" in case.parameters else 1
        if not (operand.rows and operand.columns and count):
            return ([0] * count if parameter.stars == 2 else None), 0
        if operand.values == "pivots":
            rows = [case.pick(range(i % case.n, case.n)) + 1 for i in range(operand.rows)]
            return self.memory.put(name, I32, rows), 0
        arguments = (operand, step, type_.parts, parameter.constant, case.random, case.scale)
        batches = [fill(*arguments) for _ in range(count)]
        if parameter.stars == 2:
            return [self.memory.put(name, type_, batch) for batch in batches][::-1], 0
        if case.aligned:
            batches = [np.append(batch, np.zeros(-len(batch) % 16)) for batch in batches]
        numbers, stride = np.concatenate(batches), len(batches[0]) // type_.parts
        return self.memory.put(name, type_, numbers, self.function.is_xt, not case.aligned), stride

    def argument(self, name, groups):
        parameter, values = self.function.parameters[name], [group[name] for group in groups]
        if values[-1] is None:
            return None
        if parameter.stars == 2:
            return self.memory.put(name + "s", I64, [it for group in values for it in group])
        if name in CHOICES:
            if self.function.is_legacy:
                return values[0].encode()
            values = [CHOICES[name].index(it) if isinstance(it, str) else it for it in values]
        if isinstance(values[0], tuple | list):
            type_ = self.type_of(name)
            numbers = [
                it for value in values for it in value[: 5 if name == "param" else type_.parts]
            ]
            if not parameter.stars:
                return BY_VALUE[parameter.base](*numbers)
            return self.memory.put(name, type_, numbers, name == "info" or not self.case.on_device)
        if parameter.stars and self.function.is_grouped:
            return self.memory.put(name, self.type_of(name), values, on_host=True)
        return values[-1]

    def run(self, name):
        """The status, and the operands that changed."""
        blas, case, function = self.blas, self.case, self.function
        blas.SetPointerMode_v2(blas.handle, case.on_device)
        blas.SetMathMode(blas.handle, case.math)
        # That also takes away the last case's workspace.
        blas.SetStream_v2(blas.handle, blas.stream)
        if size := case.workspace:
            blas.SetWorkspace_v2(blas.handle, blas.arena.value + ARENA - size, size)
        with self.memory.on_device(), blas.capturing() if case.captured else nullcontext():
            returned = getattr(blas, name.removeprefix("cublas"))(*self.arguments.values())
        changes = self.memory.changes()
        if not function.is_legacy:
            return returned, changes
        if returned is not None:
            numbers = [returned.x, returned.y] if hasattr(returned, "x") else [returned]
            changes["result"] = DECLARED.get(function.returns, I32), np.array(numbers, float)
        return blas.GetError(), changes

    def answer(self, status, changes):
        rounded = self.case.rounded or self.function.family in ROUNDED
        changes = {name: it for name, it in changes.items() if name not in self.case.unspecified}
        # A least-squares solution has the errors of a factorisation and of two solves.
        slack = 4 if self.function.family == "gels" else 1
        words = [f"{name} {digest(*change, rounded, slack)}" for name, change in changes.items()]
        plain = (p.name for p in self.function.parameters.values() if not p.stars)
        values = {name: self.arguments[name] for name in plain}
        remarks = [f"{name}={it}" for name, it in values.items() if isinstance(it, int | bytes)]
        remarks += [f"bits={digest(*change, False)}" for change in changes.values() if rounded]
        return " ".join([str(status), *words, "#", *remarks])
