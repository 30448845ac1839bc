# /// script
# [tool.debian]
# install = ["libminizip1", "libxxhash0"]
# unpack = ["hashcat", "hashcat-data"]
# ///
"""hashcat tests its own kernels, and then finds a word of four letters from its SHA-256 digest."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

WORD = "knot"

os.environ["RUSTICL_DEVICE_TYPE"] = "gpu"
# Outside /usr/bin, it looks for its data and keeps its cache beside its executable.
shutil.copy(Path(sys.prefix, "usr/bin/hashcat"), ".")
for data in Path(sys.prefix, "usr/share/hashcat").iterdir():
    Path(data.name).symlink_to(data)

digest = hashlib.sha256(WORD.encode()).hexdigest()
search = ["--hash-type=1400", "--attack-mode=3", "--outfile=found", digest, "?l" * len(WORD)]
# Without these it would spend its time on tuning, which it only lets a user skip with --force.
sizes = ["--force", "--kernel-accel=8", "--kernel-loops=8", "--kernel-threads=32"]
subprocess.run(["./hashcat", "--optimized-kernel-enable", *sizes, *search], check=True)
assert Path("found").read_text() == f"{digest}:{WORD}\n"
