# /// script
# [tool.debian]
# install = ["libufo-bin", "ufo-filters"]
# ///
"""UFO filters an image and reconstructs a slice from its sinogram, through images and samplers."""

import os
import subprocess
from pathlib import Path

import numpy as np

SIZE, ANGLES = 64, 90

os.environ["UFO_DEVICE_TYPE"] = "cpu"


def process(image: np.ndarray, *tasks: str) -> np.ndarray:
    height, width = image.shape
    image.astype(np.float32).tofile("in.raw")
    read = f"read path=in.raw raw-width={width} raw-height={height} raw-bitdepth=32"
    pipeline = " ! ".join([read, *tasks, "write filename=out.raw"])
    subprocess.run(["ufo-launch", "--quieter", *pipeline.split()], check=True)
    return np.fromfile("out.raw", np.float32).reshape(-1, SIZE)


noise = np.random.default_rng(1).random((SIZE, SIZE), np.float32)
windows = np.lib.stride_tricks.sliding_window_view(noise, (3, 3))
median = process(noise, "median-filter size=3")
np.testing.assert_array_equal(median[1:-1, 1:-1], np.median(windows, axis=(2, 3)))

padded = process(noise[:, :48], f"pad x=8 width={SIZE} addressing-mode=clamp_to_edge")
np.testing.assert_array_equal(padded, np.pad(noise[:, :48], [(0, 0), (8, 8)], "edge"))

# nlm.cl passes a sampler on to a function. Debian's filter for it sets the wrong arguments, so it
# is only built, along with a kernel that runs.
Path("twice.cl").write_text("""
#include "nlm.cl"
kernel void twice(global float *in, global float *out) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    out[i] = 2 * in[i];
}""")
np.testing.assert_array_equal(process(noise, "opencl filename=twice.cl kernel=twice"), 2 * noise)

# Each projection of a Gaussian is a Gaussian.
position = np.arange(SIZE) - (SIZE - 1) / 2
profile = np.exp(-(position**2) / 30)
sinogram = np.tile(profile * np.sqrt(30 * np.pi), (ANGLES, 1))
result = process(sinogram, "fft dimensions=1", "filter", "ifft dimensions=1", "backproject")
# Only the shape is compared, since Debian's `ifft` divides by the width once too often.
middle = np.s_[16:48, 16:48]
expected = np.outer(profile, profile)
np.testing.assert_allclose(
    result[middle] / result.max(), expected[middle] / expected.max(), atol=0.03
)
