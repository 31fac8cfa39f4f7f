"""The authors' setting: selection is handed the exact internal state of each slipping step, and a list of forms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.weakplane.recovery import COHESION, LINEAR, Study, joint, rmse
from egsc_core import Result, select, table_problem


def slipping_steps(study: Study) -> pd.DataFrame:
    """The stresses on the plane after each step that slips, and the plastic strain before it."""
    parts = []
    for number, (plane, history) in enumerate(study.calibration.replay(study.truth)):
        traction = history.stress[:, [[0, 3, 5], [3, 1, 4], [5, 4, 2]]] @ plane
        sn = -traction @ plane
        kappa = np.concatenate([[0], history["strain-shear-plastic-joint"][:-1]])
        steps = {
            "path": number,
            "sn": sn,
            "tau": np.linalg.norm(traction + np.outer(sn, plane), axis=1),
            "kappa": kappa,
        }
        parts.append(pd.DataFrame(steps)[history["state"].astype(int) & 16 > 0])
    steps = pd.concat(parts)
    return steps.assign(cohesion=steps.tau - steps.sn * np.tan(np.radians(20)))


def _choose(
    steps: pd.DataFrame, response: str, forms: Sequence[tuple[str, dict[str, float]]], **keys: Any
) -> Result:
    candidates = [
        {"formula": formula, "operator": "replace", "parameters": starts} for formula, starts in forms
    ]
    search = {"sources": [], "rule": "paper"}
    return select(
        table_problem(steps, response=response, group="path", candidates=candidates, search=search, **keys)
    )


def authors_setting() -> pd.DataFrame:
    steps = slipping_steps(COHESION)
    starts = {"a": 0.3, "b": 1, "k": 1e-3}
    quadratic = ("p + q*kappa + r*kappa**2", {"p": 1, "q": -900, "r": 2e5})
    softening = _choose(
        steps,
        "cohesion",
        [
            ("a + b*exp(-kappa/k)", starts),
            ("a + b/(1 + kappa/k)", starts),
            ("a + b*max(1 - kappa/k, 0)", starts),
            quadratic,
        ],
        variables={"kappa": (0, 1.5 * steps.kappa.max())},
        baseline="1.5",
        constraints={"min": 0, "decreasing": "kappa"},
    )
    linear = _choose(
        slipping_steps(LINEAR),
        "tau",
        [("a + b*sn", {"a": 1, "b": 1}), ("a + b*sn + d*sn**2", {"a": 1, "b": 1, "d": 0.01})],
        variables={"sn": (0, 30)},
        baseline={"formula": "t0", "parameters": {"t0": 6}},
        constraints={"min": 0, "increasing": "sn"},
    )
    refused = next(c for c in softening.record.candidates if "kappa**2" in c.formula)
    fitted = "{} + {}*kappa + {}*kappa**2".format(
        *np.polynomial.polynomial.polyfit(steps.kappa, steps.cohesion, 2)
    )
    rows = {}
    for name, study, material, verdict in (
        ("linear strength", LINEAR, joint(strength=str(linear.formula)), linear.status),
        (
            "cohesion softening",
            COHESION,
            joint(cohesion=str(softening.formula), friction=20),
            softening.status,
        ),
        ("quadratic", COHESION, joint(cohesion=fitted, friction=20), f"{refused.outcome}: {refused.reason}"),
    ):
        truth = study.held_out.stresses(study.truth)
        errors = (rmse(study.held_out.stresses(each), truth) for each in (study.comparator, material))
        rows[name] = dict(zip(("comparator RMSE", "held-out RMSE"), errors, strict=True)) | {
            "verdict": verdict
        }
    return pd.DataFrame.from_dict(rows, orient="index")
