"""Behaves as FLAC3D's console may: fake_console.py MANNER FILE. Its solver is the stand-in."""

import os
import sys
import time
from pathlib import Path

manner, script = sys.argv[1:]
Path("pid").write_text(str(os.getpid()))
print("********** FLAC3D (fake) **********", flush=True)
if manner == "unlicensed":
    print("No valid license was found.", flush=True)
elif manner == "error":
    print("*** Bad conversion of parameter number 3\n    While processing line 7", flush=True)
elif manner == "closes":
    sys.exit(0)
elif manner != "silent":
    from flac_bridge.standin import Session

    class AsFlac3d(Session):
        def reset(self):
            super().reset()
            self.fish.globals.clear()

    print("Demonstration mode: no license found.", flush=True)
    AsFlac3d().run(script)
    if manner == "works":
        sys.exit(1)
if manner != "silent":
    print("flac3d>", end="", flush=True)
time.sleep(300)
