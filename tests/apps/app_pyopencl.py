# /// script
# dependencies = ["pyopencl", "mako"]
# ///
"""PyOpenCL generates reductions, scans, sorts and arithmetic on complex numbers."""

import numpy as np
import pyopencl as cl
from pyopencl import algorithm, array, clmath

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
random = np.random.default_rng(1)
integers = random.integers(0, 1 << 16, 20_000, np.int32)
reals = random.normal(size=20_000)
on_device = array.to_device(queue, integers)

assert array.max(on_device).get() == integers.max()
np.testing.assert_array_equal(array.cumsum(on_device).get(), np.cumsum(integers))

odd, count, _ = algorithm.copy_if(on_device, "ary[i] & 1")
np.testing.assert_array_equal(odd.get()[: count.get()], integers[integers % 2 == 1])

sort = algorithm.RadixSort(queue.context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
(ordered,), _ = sort(on_device, key_bits=16)
np.testing.assert_array_equal(ordered.get(), np.sort(integers))

waves = clmath.exp(array.to_device(queue, reals) * 1j)
np.testing.assert_allclose(waves.get(), np.exp(reals * 1j), rtol=1e-14)
np.testing.assert_allclose(array.vdot(waves, waves).get(), reals.size, rtol=1e-12)
