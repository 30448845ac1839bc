# /// script
# dependencies = ["silx==3.1.3", "pyopencl", "mako", "scipy"]
# ///
"""silx filters, summarises, decompresses, back-projects and matches images."""

import numpy as np
from fabio.compression import compByteOffset
from scipy import ndimage
from silx.opencl import sift
from silx.opencl.backprojection import Backprojection
from silx.opencl.codec.byte_offset import ByteOffset
from silx.opencl.convolution import Convolution
from silx.opencl.medfilt import medfilt2d
from silx.opencl.projection import Projection
from silx.opencl.statistics import Statistics

random = np.random.default_rng(1)
image = random.random((96, 128), np.float32)

median = medfilt2d(image, 5)
np.testing.assert_array_equal(median, ndimage.median_filter(image, 5, mode="nearest"))

weights = random.random((3, 3), np.float32)
convolved = Convolution(image.shape, weights, mode="reflect")(image)
np.testing.assert_allclose(convolved, ndimage.convolve(image, weights), rtol=1e-5)

summary = Statistics(template=image)(image)
assert (summary.min, summary.max) == (image.min(), image.max())
np.testing.assert_allclose([summary.mean, summary.std], [image.mean(), image.std(ddof=1)], 1e-5)

counts = (random.pareto(0.7, 5000) % 1e6).astype(np.int32)
packed = compByteOffset(counts)
decoder = ByteOffset(len(packed), counts.size)
np.testing.assert_array_equal(decoder(packed).get(), counts)

y, x = np.mgrid[:64, :64]
blob = np.exp(-((x - 36) ** 2 + (y - 28) ** 2) / 50).astype(np.float32)
sinogram = Projection(blob.shape, 90).projection(blob)
np.testing.assert_allclose(sinogram.sum(axis=1), blob.sum(), rtol=0.01)
reconstruction = Backprojection(sinogram.shape).filtered_backprojection(sinogram)
np.testing.assert_allclose(reconstruction[16:48, 16:48], blob[16:48, 16:48], atol=0.05)

texture = ndimage.gaussian_filter(random.random((160, 160), np.float32), 2)
plan = sift.SiftPlan(template=texture[:128, :128])
before, after = plan(texture[:128, :128].copy()), plan(texture[8:136, 16:144].copy())
pairs = sift.MatchPlan()(before, after)
assert len(pairs) > 20, len(pairs)
shift = [np.median(pairs[:, 0][axis] - pairs[:, 1][axis]) for axis in "yx"]
np.testing.assert_allclose(shift, [8, 16], atol=0.1)
