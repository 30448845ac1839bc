# /// script
# [tool.debian]
# install = ["libufo-bin", "ufo-filters"]
# ///
"""UFO filters an image and reconstructs a slice from its sinogram, through images and samplers."""

import os
import subprocess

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

# Its kernel passes the sampler on to a function. It keeps a flat image and smooths a rough one.
denoise = "non-local-means search-radius=3 patch-radius=1 h=1 fast=false"
np.testing.assert_allclose(process(np.full((SIZE, SIZE), 0.5), denoise), 0.5, rtol=1e-5)
assert 0.01 < process(noise, denoise).std() < noise.std() / 3

# Each projection of a Gaussian is a Gaussian.
position = np.arange(SIZE) - (SIZE - 1) / 2
profile = np.exp(-(position**2) / 30)
sinogram = np.tile(profile * np.sqrt(30 * np.pi), (ANGLES, 1))
result = process(sinogram, "fft dimensions=1", "filter", "ifft dimensions=1", "backproject")
np.testing.assert_allclose(
    result[16:48, 16:48], np.outer(profile, profile)[16:48, 16:48], atol=0.05
)
