# /// script
# dependencies = ["pyluxcore==2.11.2"]
# ///
"""LuxCore path-traces a matte square under an even sky, with a program of 30,000 lines.

Such a square has the colour of the sky times its own.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pyluxcore

SIZE = 32
SKY = np.array([0.5, 0.75, 1.0])
PAINT = np.array([0.75, 0.25, 0.125])
SCENE = f"""
scene.camera.lookat.orig = 0 -3 3
scene.camera.lookat.target = 0 0 0
scene.materials.paint.type = matte
scene.materials.paint.kd = {" ".join(map(str, PAINT))}
scene.objects.square.material = paint
scene.objects.square.vertices = -1 -1 0  1 -1 0  1 1 0  -1 1 0
scene.objects.square.faces = 0 1 2  0 2 3
scene.lights.sky.type = constantinfinite
scene.lights.sky.color = {" ".join(map(str, SKY))}
"""
SETTINGS = f"""
sampler.type = SOBOL
sampler.sobol.adaptive.strength = 0
sampler.sobol.bucketsize = 1
batch.haltspp = 64
film.width = {SIZE}
film.height = {SIZE}
film.filter.type = NONE
film.hw.enable = 0
native.threads.count = 1
opencl.cpu.use = 1
opencl.native.threads.count = 0
opencl.task.count = 8192
"""


def parse(text: str) -> pyluxcore.Properties:
    properties = pyluxcore.Properties()
    properties.SetFromString(text)
    return properties


def render(engine: str) -> np.ndarray:
    scene = pyluxcore.Scene()
    scene.Parse(parse(SCENE))
    config = pyluxcore.RenderConfig(parse(f"renderengine.type = {engine}{SETTINGS}"), scene)
    session = pyluxcore.RenderSession(config)
    session.Start()
    while not session.HasDone():
        time.sleep(0.05)
        session.UpdateStats()
    session.Stop()
    picture = np.zeros((SIZE, SIZE, 3), np.float32)
    session.GetFilm().GetOutputFloat(pyluxcore.FilmOutputType.RGB, picture)
    return picture


# Importing pyluxcore replaces malloc for some libraries only, unless its allocator is preloaded.
(allocator,) = Path(pyluxcore.__file__).parents[1].glob("pyluxcore.libs/libtbbmalloc_proxy*")
preloaded = os.environ.get("LD_PRELOAD", "")
if str(allocator) not in preloaded:
    os.environ["LD_PRELOAD"] = f"{allocator} {preloaded}"
    os.execv(sys.executable, sys.orig_argv)

pyluxcore.Init()
picture = render("PATHOCL")
np.testing.assert_allclose(picture[14:18, 14:18].mean(axis=(0, 1)), SKY * PAINT, rtol=0.02)
np.testing.assert_allclose(picture[:4] / SKY, 1, rtol=1e-4)
assert np.abs(picture - render("PATHCPU")).mean() < 0.005
