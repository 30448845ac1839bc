# /// script
# [tool.debian]
# install = ["ffmpeg"]
# ///
"""FFmpeg filters video as OpenCL images, and is compared with the same filters on the CPU."""

import subprocess

import numpy as np


def filtered(filters: str, *options: str) -> np.ndarray:
    source = ["-f", "lavfi", "-i", "testsrc2=size=128x96", "-frames:v", "3"]
    output = ["-vf", f"format=yuv444p,{filters},format=yuv444p", "-f", "rawvideo", "-"]
    video = subprocess.check_output(["ffmpeg", "-v", "error", *options, *source, *output])
    return np.frombuffer(video, np.uint8).reshape(3, 3, -1, 128).astype(int)


for name, arguments in [
    ("avgblur", "=sizeX=2"),
    ("convolution", "=1 2 1 2 4 2 1 2 1:0rdiv=0.0625"),
    ("dilation", ""),
    ("sobel", ""),
    ("transpose", "=clock"),
    ("erosion", ""),
]:
    opencl = f"hwupload,{name}_opencl{arguments},hwdownload"
    got = filtered(opencl, "-init_hw_device", "opencl=device:0.0", "-filter_hw_device", "device")
    expected = filtered(name + arguments)
    # The two treat the edges differently.
    inside = np.s_[:, :, 3:-3, 3:-3]
    np.testing.assert_allclose(got[inside], expected[inside], atol=1, err_msg=name)
