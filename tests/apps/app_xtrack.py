# /// script
# dependencies = ["xtrack==0.118.4", "xobjects==0.7.2", "xpart==0.23.23", "pyopencl", "mako"]
# ///
"""Xtrack follows particles through magnets in doubles, and NumPy applies the same maps."""

import numpy as np
import xobjects
import xtrack

LENGTH, FOCUSING, SEXTUPOLE, ANGLE = 2.0, 0.3, 1.5, 0.1

start = np.random.default_rng(1).normal(0, 1e-3, (4, 200))
context = xobjects.ContextPyopencl()
line = xtrack.Line(
    elements=[
        xtrack.Multipole(knl=[0, FOCUSING, SEXTUPOLE]),
        xtrack.Drift(length=LENGTH),
        xtrack.Multipole(knl=[0, -FOCUSING, SEXTUPOLE]),
        xtrack.Drift(length=LENGTH),
        xtrack.Bend(length=1, angle=ANGLE, k0=0, model="bend-kick-bend"),
    ]
)
line.build_tracker(_context=context)


def track(**range_of_elements: int) -> np.ndarray:
    x, px, y, py = start.copy()
    particles = xtrack.Particles(_context=context, p0c=7e12, x=x, px=px, y=y, py=py)
    line.track(particles, **range_of_elements)
    return np.array([getattr(particles, name).get() for name in ("x", "px", "y", "py")])


x, px, y, py = start
for strength in (FOCUSING, -FOCUSING):
    field = strength * (x + 1j * y) + SEXTUPOLE / 2 * (x + 1j * y) ** 2
    px, py = px - field.real, py + field.imag
    x, y = x + LENGTH * px, y + LENGTH * py
np.testing.assert_allclose(track(ele_stop=4), [x, px, y, py], rtol=0, atol=1e-15)

# The bend has no field, so it only turns the axes, and moving it changes nothing.
aligned = track()
pz = np.sqrt(1 - px**2 - py**2)
np.testing.assert_allclose(aligned[1], px * np.cos(ANGLE) + pz * np.sin(ANGLE), rtol=1e-12)
bend = line.get(line.element_names[-1])
bend.shift_x, bend.shift_y, bend.rot_x_rad, bend.rot_y_rad = 0.002, -0.001, 0.01, 0.02
np.testing.assert_allclose(track(), aligned, rtol=0, atol=1e-12)
