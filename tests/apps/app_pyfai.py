# /// script
# dependencies = ["pyFAI==2026.9.0", "silx==3.1.3", "pyopencl"]
# ///
"""pyFAI integrates a diffraction image by each of its methods, in OpenCL and in Cython."""

import numpy as np
from pyFAI.detectors import Detector
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

detector = Detector(1e-4, 1e-4, max_shape=(96, 128))
integrator = AzimuthalIntegrator(0.05, 4e-3, 7e-3, detector=detector, wavelength=1e-10)
rings = 200 + 100 * np.cos(150 * integrator.center_array(unit="2th_rad"))
image = np.random.default_rng(1).poisson(rings).astype(np.int32)


def compare(function: str, splitting: str, algorithm: str, **arguments: object) -> None:
    got, expected = (
        getattr(integrator, function)(image, method=(splitting, algorithm, language), **arguments)
        for language in ("opencl", "cython")
    )
    assert got.method.impl_lower == "opencl", got.method
    np.testing.assert_allclose(got.intensity, expected.intensity, rtol=1e-3)


compare("integrate1d", "no", "histogram", npt=50)
compare("integrate1d", "bbox", "csr", npt=50, error_model="poisson")
compare("integrate1d", "full", "lut", npt=50)
compare("integrate2d", "bbox", "csr", npt_rad=20, npt_azim=12)
compare("sigma_clip", "no", "csr", npt=50, error_model="azimuthal")
compare("medfilt1d_ng", "full", "csr", npt=50)
