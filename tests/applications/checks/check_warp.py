"""Forces between all pairs of points and between neighbours, and the gradient of a chain."""

import numpy as np
import warp as wp
from measure import IS_SMALL, compare

COUNT, RADIUS = (256, 0.2) if IS_SMALL else (8192, 0.08)
POINTS = np.random.default_rng(0).random((COUNT, 3), np.float32)


@wp.kernel
def attract(points: wp.array(dtype=wp.vec3), forces: wp.array(dtype=wp.vec3)):
    own, total = points[wp.tid()], wp.vec3()
    for other in range(points.shape[0]):
        offset = points[other] - own
        total += offset * wp.pow(wp.length_sq(offset) + 0.01, -1.5)
    forces[wp.tid()] = total


@wp.kernel
def overlap(grid: wp.uint64, points: wp.array(dtype=wp.vec3), energy: wp.array(dtype=float)):
    own = points[wp.tid()]
    for other in wp.hash_grid_query(grid, own, RADIUS):
        depth = RADIUS * RADIUS - wp.length_sq(points[other] - own)
        if depth > 0.0:
            wp.atomic_add(energy, wp.tid(), depth * depth)


@wp.kernel
def stretch(points: wp.array(dtype=wp.vec3), energy: wp.array(dtype=float)):
    length = wp.length(points[wp.tid() + 1] - points[wp.tid()])
    wp.atomic_add(energy, 0, (length - RADIUS) * (length - RADIUS))


def attraction(device: str) -> np.ndarray:
    points = wp.array(POINTS, wp.vec3, device=device)
    forces = wp.empty_like(points)
    wp.launch(attract, COUNT, [points, forces], device=device)
    return forces.numpy()


def overlaps(device: str) -> np.ndarray:
    points, energy = wp.array(POINTS, wp.vec3, device=device), wp.zeros(COUNT, device=device)
    grid = wp.HashGrid(16, 16, 16, device)
    grid.build(points, RADIUS)
    wp.launch(overlap, COUNT, [grid.id, points, energy], device=device)
    return energy.numpy()


def gradient(device: str) -> np.ndarray:
    points = wp.array(POINTS, wp.vec3, device=device, requires_grad=True)
    energy = wp.zeros(1, device=device, requires_grad=True)
    with wp.Tape() as tape:
        wp.launch(stretch, COUNT - 1, [points, energy], device=device)
    tape.backward(energy)
    return points.grad.numpy()


WORK = {"N bodies": attraction, "Neighbours in a hash grid": overlaps, "A gradient": gradient}
for check, work in WORK.items():
    compare(check, lambda work=work: work("cuda:0"), lambda work=work: work("cpu"), 1e-4)
