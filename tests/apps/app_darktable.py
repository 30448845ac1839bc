# /// script
# [tool.debian]
# install = ["darktable"]
# ///
"""darktable builds all its programs, and develops a picture with and without them."""

import os
import struct
import subprocess
from pathlib import Path

import numpy as np

WIDTH, HEIGHT = 192, 128
# Each module's name, and the version and bytes of its parameters.
MODULES = [
    ("sharpen", 1, struct.pack("3f", 4, 0.5, 0.5)),
    ("bilat", 3, struct.pack("i4f", 1, 0.5, 0.5, 0.25, 0.5)),
    ("velvia", 2, struct.pack("2f", 25, 1)),
]
HISTORY = "".join(
    f'<rdf:li darktable:num="{number}" darktable:operation="{name}" darktable:enabled="1"'
    f' darktable:modversion="{version}" darktable:params="{parameters.hex()}"/>'
    for number, (name, version, parameters) in enumerate(MODULES)
)
SIDECAR = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="5"
  darktable:history_end="{len(MODULES)}" darktable:iop_order_version="2">
<darktable:history><rdf:Seq>{HISTORY}</rdf:Seq></darktable:history>
</rdf:Description></rdf:RDF></x:xmpmeta>"""

os.environ["RUSTICL_DEVICE_TYPE"] = "gpu"
y, x = np.mgrid[:HEIGHT, :WIDTH]
picture = np.dstack([x / WIDTH, y / HEIGHT, 0.5 + 0.4 * np.sin(x / 5) * np.cos(y / 7)])
Path("in.pfm").write_bytes(f"PF\n{WIDTH} {HEIGHT}\n-1.0\n".encode() + picture.astype("<f4").data)
Path("in.xmp").write_text(SIDECAR)


def develop(name: str, *options: str) -> tuple[np.ndarray, str]:
    """Returns the pixels of a smaller copy, and the log."""
    export = ["in.pfm", "in.xmp", f"{name}.pfm", "--width", str(WIDTH // 2), "--hq", "true"]
    command = ["darktable-cli", *export, "--core", "--configdir", name, *options]
    log = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(log)
    data = Path(f"{name}.pfm").read_bytes()
    return np.frombuffer(data[-picture.size :], "<f4").reshape(HEIGHT // 2, WIDTH // 2, 3), log


got, log = develop("opencl", "--conf", "opencl=true", "-d", "opencl", "-d", "perf")
# A module whose kernel fails runs on the CPU instead.
assert log.count("' on GPU") >= len(MODULES) + 3 and "' on CPU" not in log
expected, _ = develop("cpu", "--disable-opencl")
# The two treat the edges differently.
np.testing.assert_allclose(got[8:-8, 8:-8], expected[8:-8, 8:-8], atol=2e-3)
