# /// script
# dependencies = ["dpctl==0.21.1", "intel-sycl-rt==2025.3.3"]
# ///
"""dpctl computes with arrays through Intel's SYCL runtime, which gives Trefoil SPIR-V and USM."""

import dpctl
import dpctl.tensor as dpt
import numpy as np

(device,) = dpctl.get_devices(backend="opencl")
random = np.random.default_rng(1)
a, b = random.random((2, 40, 60), np.float32)
n = random.integers(-1000, 1000, 3000, np.int32)
da, db, dn = (dpt.asarray(array, device=device) for array in (a, b, n))

for got, expected in [
    (da * db + da, a * b + a),
    (dpt.exp(da[::2, ::-3]), np.exp(a[::2, ::-3])),
    (dpt.sum(da, axis=0), a.sum(axis=0)),
    (da @ db.T, a @ b.T),
]:
    np.testing.assert_allclose(dpt.asnumpy(got), expected, rtol=1e-5)

for got, expected in [
    (dpt.sort(dn), np.sort(n)),
    (dpt.cumulative_sum(dn), np.cumsum(n)),
    (dpt.argmax(dn), np.argmax(n)),
    (dn[dn > 0], n[n > 0]),
]:
    np.testing.assert_array_equal(dpt.asnumpy(got), expected)
