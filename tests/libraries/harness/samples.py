"""Numbers that are the same in every run."""

import math

import numpy as np

# `RandomState` gives the same stream in every version of NumPy.
FRACTIONS = np.random.RandomState(1).uniform(-1, 1, 1 << 20)
INTEGERS = np.round(FRACTIONS * 2.49)


def draw(pool, random, *shape):
    count = math.prod(shape)
    start = int(random.random() * (len(pool) - count))
    return pool[start : start + count].reshape(shape).copy()
