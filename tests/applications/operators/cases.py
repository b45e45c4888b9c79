"""Cases from PyTorch's own operator database, and what it means for one to agree."""

import random
import unittest
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.testing._comparison import default_tolerances
from torch.testing._internal.common_device_type import onlyCPU, precisionOverride, toleranceOverride
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

OPERATORS = {operator.full_name: operator for operator in op_db}
# What PyTorch's test of CUDA against the CPU, `test_compare_cpu`, allows.
BETWEEN_DEVICES = 1e-3
# These want their further tensors on the host.
ONLY_INPUT_MOVES = {"tensor_split"}
# The methods of `lstsq` that PyTorch has on both kinds of device.
CUDA_DRIVERS = {None, "gels"}


@dataclass
class Case:
    operator: str
    dtype: torch.dtype
    sample: int
    # The input, the arguments and the keywords. The CPU makes them, so no fault of ours can.
    operands: tuple[Any, tuple, dict]

    def __str__(self) -> str:
        return f"{self.operator} {str(self.dtype).removeprefix('torch.')} {self.sample}"

    def run(self, device: str) -> Any:
        """The results, on the host."""
        first, arguments, keywords = moved(self.operands, device)
        if self.operator in ONLY_INPUT_MOVES:
            arguments = self.operands[1]
        if keywords.get("device") is not None:
            keywords["device"] = device
        # As in PyTorch's tests: the CPU has no such rounding.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return moved(OPERATORS[self.operator](first, *arguments, **keywords), "cpu")

    def difference(self, actual: Any, expected: Any) -> str | None:
        """Says how the results differ by more than PyTorch allows, if they do."""
        if forms(actual) != forms(expected):
            return f"gives {forms(actual)} for {forms(expected)}"
        if self.difference_of_values(actual, expected) is None:
            return None
        # A sample says how to take out what is arbitrary, such as the phase of an eigenvector.
        samples = OPERATORS[self.operator].sample_inputs("cpu", self.dtype)
        canonical = list(samples)[self.sample].output_process_fn_grad
        return self.difference_of_values(canonical(actual), canonical(expected))

    def difference_of_values(self, actual: Any, expected: Any) -> str | None:
        for ours, theirs in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
            rtol, atol = self.tolerances(theirs)
            try:
                if ours != theirs if isinstance(theirs, str) else ours is not theirs:
                    torch.testing.assert_close(ours, theirs, rtol=rtol, atol=atol, equal_nan=True)
            except AssertionError as error:
                return " ".join(str(error).split())
        return None

    def tolerances(self, result: Any) -> tuple[float, float]:
        dtype = result.dtype if torch.is_tensor(result) else self.dtype
        if dtype.itemsize == 1 or not (dtype.is_floating_point or dtype.is_complex):
            return 0, 0
        allowed = [(BETWEEN_DEVICES, BETWEEN_DEVICES), default_tolerances(dtype)]
        for note in self.notes():
            if isinstance(note, toleranceOverride) and self.dtype in note.d:
                allowed.append((note.d[self.dtype].rtol, note.d[self.dtype].atol))
            if isinstance(note, precisionOverride) and self.dtype in note.d:
                allowed.append((0, note.d[self.dtype]))
        return max(rtol for rtol, _ in allowed), max(atol for _, atol in allowed)

    def notes(self) -> list[Callable]:
        operator = OPERATORS[self.operator]
        parameters = {"op": operator, "device": "cuda", "dtype": self.dtype}
        return operator.get_decorators(
            "TestCommon", "test_compare_cpu", "cuda", self.dtype, parameters
        )

    def is_unspecified(self) -> bool:
        """Whether the values are uninitialised, or come from the device's own random numbers."""
        with RandomnessWatch() as watch:
            self.run("cpu")
        return watch.has_drawn or "empty" in self.operator


class RandomnessWatch(TorchDispatchMode):
    """PyTorch's tag is not enough, as attention has it even without dropout."""

    has_drawn = False

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        state = torch.get_rng_state()
        result = operator(*args, **(kwargs or {}))
        if torch.Tag.nondeterministic_seeded in operator.tags:
            self.has_drawn |= not torch.equal(state, torch.get_rng_state())
        return result


def draw(seed: int, number: int) -> tuple[Case, Any]:
    """An operator, then a type, then a sample, with the CPU's results.

    What PyTorch has for only one of the two devices is drawn again.
    """
    chance = random.Random(f"{seed} {number}")
    # Some samples draw from Python's own generator.
    random.seed(f"{seed} {number}")
    while True:
        operator = chance.choice(op_db)
        dtypes = set(operator.supported_dtypes("cpu")) & set(operator.supported_dtypes("cuda"))
        try:
            dtype = chance.choice(sorted(dtypes, key=str))
            torch.manual_seed(chance.getrandbits(32))
            samples = list(operator.sample_inputs("cpu", dtype, set_seed=False))
            index = chance.randrange(len(samples))
            sample = samples[index]
            operands = (sample.input, tuple(sample.args), dict(sample.kwargs))
            case = Case(operator.full_name, dtype, index, operands)
            if onlyCPU not in operator.decorators and sample.kwargs.get("driver") in CUDA_DRIVERS:
                return case, case.run("cpu")
        except (IndexError, ValueError, RuntimeError, AssertionError, unittest.SkipTest):
            continue


def forms(results: Any) -> list[str]:
    def form(it: Any) -> str:
        return f"{it.dtype}{list(it.shape)}" if torch.is_tensor(it) else type(it).__name__

    return [form(it) for it in tree_leaves(results)]


def moved(tree: Any, device: str) -> Any:
    """A copy whose tensors keep their strides, overlaps and lazy conjugation, as `to` would not."""

    def move(it: Any) -> Any:
        if not torch.is_tensor(it):
            return it
        if it.layout != torch.strided:
            return it.detach().to(device, copy=True)
        storage = torch.UntypedStorage(it.untyped_storage().nbytes(), device=device)
        storage.copy_(it.untyped_storage())
        copy = torch.empty(0, dtype=it.dtype, device=device)
        copy.set_(storage, it.storage_offset(), it.shape, it.stride())
        copy = copy.conj() if it.is_conj() else copy
        return torch._neg_view(copy) if it.is_neg() else copy

    return tree_map(move, tree)
