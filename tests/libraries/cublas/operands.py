"""Fills an operand's memory. Its elements are small integers unless it asks for other values."""

import numpy as np
from harness.samples import FRACTIONS, INTEGERS, draw

from .families import EVERY

MARGIN = 3


def dominant(random, rows, columns, parts):
    """Well conditioned, as is each of its triangles, with a unit diagonal too."""
    values = draw(FRACTIONS, random, rows, columns, parts) / (2 * max(rows, columns, 1) ** 0.5)
    diagonal = np.arange(min(rows, columns))
    values[diagonal, diagonal] += np.copysign(1.5, values[diagonal, diagonal])
    return values


def shuffled(random, rows, *rest):
    return dominant(random, rows, *rest)[np.argsort(draw(FRACTIONS, random, rows))]


def singular(random, rows, columns, parts):
    values = dominant(random, rows, columns, parts)
    values[:, 1::3] = 0
    return values


def peaks(random, rows, *rest):
    """The greatest and the least each occur up to twice."""
    values = np.copysign(3, draw(FRACTIONS, random, rows, *rest))
    for peak in (1, -1, 5, -5)[: rows - 1] if rows else ():
        values[int(random.random() * rows)] = peak
    # Greater than a peak in modulus, but not in the sum of the parts, by which BLAS goes.
    if rest[1] == 2 and rows > 4:
        values[0] = 9, 0
    return values


def with_one(special):
    def values(random, rows, *rest):
        numbers = peaks(random, rows, *rest)
        numbers[rows // 2] = special
        return numbers

    return values


VALUES = {
    "integers": lambda random, *shape: draw(INTEGERS, random, *shape),
    "fractions": lambda random, *shape: draw(FRACTIONS, random, *shape),
    "dominant": dominant,
    "shuffled": shuffled,
    "singular": singular,
    "peaks": peaks,
    "NaN": lambda _, *shape: np.full(shape, np.nan),
    "unread": lambda _, *shape: np.full(shape, np.nan),
    "ones": lambda _, *shape: np.ones(shape),
    "zeros": lambda _, *shape: np.zeros(shape),
    "one NaN": with_one(np.nan),
    "one infinity": with_one(np.inf),
}


def least_step(operand):
    if operand.storage == "band":
        return operand.below + operand.above + 1
    return max(operand.rows, 1)


def places(operand, step):
    """The row and column of each referenced element, and its index in memory."""
    i, j = np.indices((operand.rows, operand.columns)).reshape(2, -1)
    if (operand.below, operand.above) != (EVERY, EVERY):
        inside = (
            (i - j <= operand.below) & (j - i <= operand.above) & ((i != j) | (not operand.unit))
        )
        i, j = i[inside], j[inside]
    match operand.storage:
        case "vector":
            return i, j, i * step + max(0, (1 - operand.rows) * step)
        case "band":
            return i, j, operand.above + i - j + j * step
        case "packed" if operand.above:
            return i, j, i + j * (j + 1) // 2
        case "packed":
            return i, j, i + j * (2 * operand.rows - j - 1) // 2
    return i, j, i + j * step


def fill(operand, step, parts, constant, random, scale=1):
    """Between the elements of an input is NaN, which would show if it were used."""
    i, j, indices = places(operand, step)
    span = (
        operand.rows * max(abs(step), 1) if operand.storage == "vector" else operand.columns * step
    )
    size = (span + MARGIN, parts)
    memory = np.full(size, np.nan) if constant else draw(INTEGERS, random, *size)
    values = VALUES[operand.values](random, operand.rows, operand.columns, parts)
    memory[indices] = values[i, j] * scale
    return memory.ravel()
