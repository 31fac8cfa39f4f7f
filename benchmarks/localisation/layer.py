"""A square of rock, 1 m on a side, sheared between two plates until a band has softened fully. In MPa."""

from pathlib import Path

import numpy as np

from codegen import export
from flac_bridge import Session

LENGTH = 0.1
_LAW = {
    "formula": "2 + 2*exp(-kappa/0.004)",
    "property": "cohesion",
    "law_unit": "MPa",
    "domain": "kappa=0:0.03",
}
_TRAVEL, _READINGS = 0.006, 600


def post_peak_energy(folder: Path, zones: int, length: float | str) -> float:
    """∫ (τ − residual) du, in kJ/m². One row of zones has 2% less friction, and the band forms there."""
    export(None, folder, **_LAW, unit="MPa", material="intact", calibration_length=length)
    session, size = Session(folder, say=lambda text: None), 1 / zones
    cycles = 15 * zones
    session.command(f"""
        model large-strain off
        zone create brick size {zones} 1 {zones} point 1 (1,0,0) point 2 (0,{size},0) point 3 (0,0,1)
        zone cmodel assign strain-softening
        zone property young 4e4 poisson 0.25 cohesion 4 friction 30 tension 4
        zone property friction 29.4 range position-z 0.5 {0.5 + size}
        program call 'law.dat'
        zone initialize stress xx -5 yy -5 zz -5
        zone face apply stress-normal -5 range union position-x 0 position-x 1
        zone gridpoint fix velocity-y
        zone gridpoint fix velocity-z
        zone gridpoint fix velocity-x range position-z 0
        zone gridpoint fix velocity-x {_TRAVEL / _READINGS / cycles} range position-z 1
    """)
    band = np.flatnonzero(np.abs(session.model.grid.centroids[:, 2] - 0.5 - size / 2) < size / 4)
    shear = []
    for _ in range(_READINGS):
        session.command(f"model cycle {cycles}")
        shear.append(session.model.stress(band)[:, 5].mean())
    after = np.array(shear[int(np.argmax(shear)) :]) - shear[-1]
    return float(1000 * np.trapezoid(after, dx=_TRAVEL / _READINGS))
