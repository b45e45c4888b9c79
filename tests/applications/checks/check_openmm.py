"""A box of water, with PME wholly on the device."""

import numpy as np
import openmm
from measure import IS_SMALL, compare, relative_difference, report
from openmm import app

EDGE, CUTOFF, STEPS = (1.5, 0.7, 2) if IS_SMALL else (3.0, 1.0, 50)
field, water = app.ForceField("tip3p.xml"), app.Modeller(app.Topology(), [])
water.addSolvent(field, boxSize=openmm.Vec3(EDGE, EDGE, EDGE))
system = field.createSystem(water.topology, app.PME, CUTOFF, app.HBonds)


def context_on(platform: str) -> openmm.Context:
    integrator = openmm.VerletIntegrator(0.001)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))
    context.setPositions(water.positions)
    return context


def forces(context: openmm.Context) -> np.ndarray:
    return np.asarray(context.getState(forces=True).getForces(asNumpy=True)._value)


def energy_after_steps(context: openmm.Context) -> np.ndarray:
    context.setPositions(water.positions)
    context.setVelocities(np.zeros((system.getNumParticles(), 3)))
    context.getIntegrator().step(STEPS)
    state = context.getState(energy=True)
    return np.array([state.getPotentialEnergy()._value, state.getKineticEnergy()._value])


device, cpu = context_on("CUDA"), context_on("CPU")
atoms = f"{system.getNumParticles():,} atoms"
report(f"Forces on {atoms}", relative_difference(forces(device), forces(cpu)), 1e-4)
compare(
    f"Energies after {STEPS} steps",
    lambda: energy_after_steps(device),
    lambda: energy_after_steps(cpu),
    1e-3,
)
