"""The cavern's model and job files. Stresses are in Pa, with tension positive."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cavern.mesh import BENCHES, FLOOR, RADIUS, Mesh, floor_after
from egsc_core.files import write_text

LENGTH = 3.5e-4  # the plastic strain that makes the damage d equal 1
STATED = {"material": "intact", "calibration_length": "none", "property": "joint-cohesion", "law_unit": "MPa"}
FORMULAS = {
    "baseline": f"1.5*max(1 - kappa/{LENGTH}, 0)",
    "discovered": f"1.4984076292490154*exp(-2.1919009047951126*kappa/{LENGTH})",
    "reference": f"1.5*exp(-2.2*kappa/{LENGTH})",
}

_MODEL = """model new
model precision 10
model title 'Staged cavern'
model large-strain off
model deterministic on
fish automatic-create off
zone import 'cavern.f3grid' use-given-ids
zone validate
zone face group 'Outline' internal range group 'Excavation' group 'Rock'
zone face skin slot-skin 'Skin'
zone cmodel assign softening-ubiquitous
zone property bulk 5.5555555556e9 shear 2.7131782946e9 cohesion 5e6 friction 40 dilation 1 tension 3e6
zone property dip 45 dip-direction 90 joint-cohesion 1.5e6 joint-friction 20 joint-dilation 0 joint-tension 8e5
zone gridpoint fix velocity-y range position-y 0
zone gridpoint fix velocity-y range position-y 1
zone initialize stress xx {xx} yy {zz} zz {zz} xz {xz}
zone face apply stress-xx {xx} {outside}
zone face apply stress-zz {zz} {outside}
zone face apply stress-xz {xz} {outside}
"""
_STAGE = '''
[[stages]]
remove = "Stage{stage:02}"
slot = "ExcavationStage"
support = """
structure shell create by-zone-face id 1 group 'Lining{stage}' range group 'Outline' position-z {low:.6f} {high:.6f}
structure shell property isotropic 2e10 0.2 thickness 0.2 density 2400 range group 'Lining{stage}'
structure node fix velocity-y rotation-x rotation-z range position-y 0
structure node fix velocity-y rotation-x rotation-z range position-y 1
"""
'''
_JOB = f"""[model]
file = "cavern.dat"
unit = "Pa"

[solve]
removal = "instant"
ratio = 1e-5
local = false
cycles = {{cycles}}

[monitor]
crown = [0, 0, {-FLOOR}]
invert = [0, 0, {FLOOR}]
left = [{-RADIUS}, 0, 0]
right = [{RADIUS}, 0, 0]

[convergence]
walls = ["left", "right"]
"""


def typed(name: str, **more: Any) -> dict[str, Any]:
    """One of the paper's laws, as its table of 1201 points."""
    return STATED | {"formula": FORMULAS[name], "domain": f"kappa=0:{12 * LENGTH:g}", "knots": 1201} | more


def write_job(
    folder: Path, laws: Mapping[str, Mapping[str, Any]], mesh: Mesh, major: float = 6e6, cycles: int = 240_000
) -> Path:
    """The `major` compression lies 30° from +x towards +z, and the minor is 0.65 of it."""
    cos, sin, minor = np.cos(np.pi / 6), np.sin(np.pi / 6), 0.65 * major
    stress = {
        "xx": -major * cos**2 - minor * sin**2,
        "zz": -major * sin**2 - minor * cos**2,
        "xz": (minor - major) * sin * cos,
    }
    outside = "range group 'East' or 'West' or 'Top' or 'Bottom'"
    write_text(folder / "cavern.f3grid", mesh.text())
    write_text(folder / "cavern.dat", _MODEL.format(**stress, outside=outside))
    text = _JOB.format(cycles=cycles)
    for stage in range(1, BENCHES + 1):
        text += _STAGE.format(stage=stage, low=floor_after(stage) - 1e-4, high=floor_after(stage - 1) + 1e-4)
    for name, keys in laws.items():
        text += f"\n[laws.{name}]\n" + "".join(
            f"{key} = {json.dumps(value)}\n" for key, value in keys.items()
        )
    write_text(folder / "job.toml", text)
    return folder / "job.toml"
