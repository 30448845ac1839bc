# /// script
# dependencies = ["halide==21.0.0"]
# ///
"""Halide compiles a blur through local memory, a histogram of atomics and some vector math."""

import halide as hl
import numpy as np

target = hl.get_host_target().with_feature(hl.TargetFeature.OpenCL)
pixels = np.random.default_rng(1).integers(0, 256, (66, 130), np.uint8)
image = hl.Buffer(pixels)
x, y, block_x, block_y, thread_x, thread_y = (hl.Var() for _ in range(6))


def realize(function: hl.Func, sizes: list[int]) -> np.ndarray:
    result = function.realize(sizes, target)
    result.copy_to_host()
    return np.array(result)


rows, blur = hl.Func(), hl.Func()
rows[x, y] = sum(hl.u16(image[x + i, y]) for i in range(3))
blur[x, y] = sum(rows[x, y + i] for i in range(3)) / 9
blur.gpu_tile(x, y, block_x, block_y, thread_x, thread_y, 16, 8)
rows.compute_at(blur, block_x).gpu_threads(x, y)
windows = np.lib.stride_tricks.sliding_window_view(pixels, (3, 3))
np.testing.assert_array_equal(realize(blur, [128, 64]), windows.sum(axis=(2, 3)) // 9)

histogram, each = hl.Func(), hl.RDom(image)
histogram[x] = 0
histogram[hl.i32(image[each.x, each.y])] += 1
histogram.update().atomic().gpu_blocks(each.y).gpu_threads(each.x)
np.testing.assert_array_equal(realize(histogram, [256]), np.bincount(pixels.ravel()))

angle, lane = hl.Func(), hl.Var()
angle[x, y] = hl.atan2(hl.f32(image[x, y]), hl.sqrt(hl.f32(x + 1)))
angle.split(x, x, lane, 4).vectorize(lane)
angle.gpu_tile(x, y, block_x, block_y, thread_x, thread_y, 8, 8)
expected = np.arctan2(pixels[:64, :128], np.sqrt(np.arange(1, 129)))
np.testing.assert_allclose(realize(angle, [128, 64]), expected, rtol=1e-5)
