"""Kernels written in Triton, and one that torch.compile writes, beside PyTorch's CPU path."""

import torch
import triton
import triton.language as tl
from measure import IS_SMALL, compare

SIZE, TILE = (64, 32) if IS_SMALL else (1024, 64)


@triton.jit
def normalise_rows(source, target, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places, is_inside = tl.program_id(0) * width + columns, columns < width
    row = tl.load(source + places, is_inside, 0.0)
    tl.store(target + places, row * tl.rsqrt(tl.sum(row * row) / width), is_inside)


@triton.jit
def multiply(left, right, target, SIZE: tl.constexpr, TILE: tl.constexpr):
    rows = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None] * SIZE
    columns = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    sums = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, SIZE, 32):
        inner = start + tl.arange(0, 32)
        factors = (
            tl.load(left + rows + inner[None, :]),
            tl.load(right + inner[:, None] * SIZE + columns),
        )
        sums = tl.dot(factors[0], factors[1], sums)
    tl.store(target + rows + columns, sums)


def gated(values: torch.Tensor, gates: torch.Tensor) -> torch.Tensor:
    return (values * torch.nn.functional.silu(gates)).log_softmax(1)


def normalised(matrix: torch.Tensor) -> torch.Tensor:
    target = torch.empty_like(matrix)
    normalise_rows[(len(matrix),)](matrix, target, matrix.shape[1], SIZE)
    return target.cpu()


def product(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    target = torch.empty(SIZE, SIZE, device="cuda")
    multiply[SIZE // TILE, SIZE // TILE](left, right, target, SIZE, TILE)
    return target.cpu()


torch.manual_seed(0)
# Halves hold these numbers exactly.
a, b = (torch.randn(SIZE, SIZE).half().float() for _ in range(2))
ragged = torch.randn(4 * SIZE, SIZE - 3)
a_there, b_there, ragged_there = a.cuda(), b.cuda(), ragged.cuda()
halves, compiled = (a.half().cuda(), b.half().cuda()), torch.compile(gated)
compare(
    "RMS norm",
    lambda: normalised(ragged_there),
    lambda: torch.rms_norm(ragged, ragged.shape[1:], eps=0),
    1e-5,
)
compare("A product of halves", lambda: product(*halves), lambda: a @ b, 1e-5)
compare("torch.compile", lambda: compiled(a_there, b_there).cpu(), lambda: gated(a, b), 1e-5)
