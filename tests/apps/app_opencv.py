# /// script
# dependencies = ["opencv-python-headless==4.13.0.92"]
# ///
"""OpenCV processes images in OpenCL when it is given a UMat, and on the CPU when given an array."""

import os
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

os.environ["OPENCV_OPENCL_DEVICE"] = ":CPU:0"
# Otherwise a kernel that does not build is replaced by the CPU's code.
os.environ["OPENCV_OPENCL_RAISE_ERROR"] = "1"
assert cv2.ocl.useOpenCL()

colour = cv2.blur(np.random.default_rng(1).integers(0, 256, (96, 128, 3), np.uint8), (3, 3))
grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
real = grey.astype(np.float32) / 255


def compare(function: Callable[[Any], Any], image: np.ndarray, tolerance: float = 0) -> None:
    got = function(cv2.UMat(image)).get().astype(float)
    np.testing.assert_allclose(got, function(image), rtol=0, atol=tolerance)


compare(lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2HSV), colour, 1)
compare(lambda image: cv2.resize(image, (200, 150)), colour, 1)
compare(lambda image: cv2.GaussianBlur(image, (7, 7), 2), colour, 1)
compare(lambda image: cv2.medianBlur(image, 5), grey)
compare(lambda image: cv2.dilate(image, np.ones((5, 5), np.uint8)), grey)
compare(cv2.equalizeHist, grey)
compare(cv2.integral, grey)
compare(lambda image: cv2.cornerHarris(image, 3, 3, 0.04), real, 1e-7)
compare(lambda image: cv2.dft(image, flags=cv2.DFT_COMPLEX_OUTPUT), real, 1e-2)
