"""Rivals that trade cohesion for friction, and give the same strengths, do not disagree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from egsc_core.evidence.band import Band, Rival
from egsc_core.formula import Formula, Program, coefficient, constant
from egsc_core.formula.tree import call


def on_the_envelope(band: Band, target: str, others: Sequence[str]) -> Band:
    """Each rival's cohesion at the first one's friction φ*: the matrix keeps σ1 = N σ3 + 2c√N, and a joint τ = c + σn tan φ.

    `others` name what was fitted with the laws. Where no friction can trade with the target, the band is as it was.
    """
    friction = target.replace("cohesion", "friction")
    stress = band.domain.symbols.get("sn" if friction.startswith("joint") else "s3")
    if friction == target or friction not in others or stress is None or not len(band.rivals[0].others):
        return band
    place, compared = list(others).index(friction), []
    fixed = np.radians(band.rivals[0].others[place])
    for rival in band.rivals:
        angle = coefficient(rival.others[place], " friction") * (np.pi / 180)
        gain, rise = constant(1), call("tan", angle) - np.tan(fixed)
        if target == "cohesion":
            gain = call("tan", angle / 2 + np.pi / 4) / (root := np.tan(fixed / 2 + np.pi / 4))
            rise = (gain**2 - 1) * root / 2
        law = Formula("add", (Formula("mul", (rival.program.with_values(rival.theta), gain)), rise * stress))
        program, roots = Program(law, band.domain.names), np.array([*rival.root, rival.other_root[place]])
        compared.append(Rival(program, program.start, roots, rival.weight))
    return replace(band, rivals=compared)
