# /// script
# dependencies = ["OpenMM==8.6.1"]
# ///
"""OpenMM moves a box of water, and its forces are compared with those of its reference platform."""

import numpy as np
import openmm
from openmm import app, unit

force_field = app.ForceField("tip3p.xml")
box = app.Modeller(app.Topology(), [])
box.addSolvent(force_field, boxSize=openmm.Vec3(1.6, 1.6, 1.6))
system = force_field.createSystem(box.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.7)


def context_on(platform: str) -> openmm.Context:
    integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.001)
    integrator.setRandomNumberSeed(1)
    return openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))


opencl, reference = context_on("OpenCL"), context_on("Reference")
opencl.setPositions(box.positions)
opencl.getIntegrator().step(10)
got = opencl.getState(positions=True, forces=True, energy=True)
reference.setPositions(got.getPositions())
expected = reference.getState(forces=True, energy=True)

energies = [
    s.getPotentialEnergy().value_in_unit_system(unit.md_unit_system) for s in (got, expected)
]
forces = [s.getForces(True).value_in_unit_system(unit.md_unit_system) for s in (got, expected)]
np.testing.assert_allclose(energies[0], energies[1], rtol=1e-3)
assert np.linalg.norm(forces[0] - forces[1]) < 1e-3 * np.linalg.norm(forces[1])
positions = got.getPositions(True).value_in_unit(unit.nanometer)
bonds = np.linalg.norm(positions[0::3] - positions[1::3], axis=1)
np.testing.assert_allclose(bonds, 0.09572, rtol=1e-4)
