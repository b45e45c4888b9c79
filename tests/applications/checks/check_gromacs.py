"""A box of water, with PME wholly on the device."""

import os
import re
from pathlib import Path

from measure import IS_SMALL, report, run

GMX = Path(os.environ["ANYWARP_TOOLS"], "gromacs/bin/gmx")
EDGE, STEPS = (1.86206, 4) if IS_SMALL else (3.72412, 100)
TOPOLOGY = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
SOL {}
"""
PARAMETERS = {
    "dt": 0.001,
    "nsteps": STEPS,
    "nstenergy": STEPS,
    "coulombtype": "PME",
    "rcoulomb": 0.8,
    "rvdw": 0.8,
    "constraints": "h-bonds",
}


def simulate(name: str, *placement: str) -> tuple[list[float], float]:
    """The potential and kinetic energy at the end, and the days that a nanosecond takes."""
    timing = ("-resethway", "-notunepme", "-noconfout")
    log = run(GMX, "mdrun", "-s", "water.tpr", "-deffnm", name, "-ntmpi", 1, *timing, *placement)
    run(GMX, "energy", "-f", name, "-o", name, input="Potential\nKinetic-En.\n")
    last_line = Path(f"{name}.xvg").read_text().splitlines()[-1]
    rate = float(re.findall(r"Performance: +(\S+)", log.stderr)[0])
    return [float(word) for word in last_line.split()[1:]], 1 / rate


run(GMX, "solvate", "-cs", "spc216", "-box", EDGE, "-o", "water.gro")
molecules = Path("water.gro").read_text().count("OW")
Path("water.top").write_text(TOPOLOGY.format(molecules))
Path("water.mdp").write_text("".join(f"{key} = {value}\n" for key, value in PARAMETERS.items()))
run(GMX, "grompp", "-f", "water", "-c", "water.gro", "-p", "water", "-o", "water", "-maxwarn", 1)
actual, ours = simulate("device", "-nb", "gpu", "-pme", "gpu", "-pmefft", "gpu", "-update", "gpu")
expected, own = simulate("cpu", "-nb", "cpu", "-pme", "cpu", "-update", "cpu")
difference = max(abs(mine / theirs - 1) for mine, theirs in zip(actual, expected, strict=True))
report(f"Energies of {3 * molecules:,} atoms after {STEPS} steps", difference, 1e-3, ours / own)
