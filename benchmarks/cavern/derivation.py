"""The transferred law, selected from the paper's synthetic test SR03, rescaled and exported.

Two outputs, y = c + 5 + 2.4p and q = 1.9c + 1.25 + 1.68p, measure c(d) = 4 exp(−2.2d) with a noise of 0.04.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cavern.job import LENGTH, STATED
from codegen import export
from egsc_core import Problem, Result, select, table_problem

NOISE = 0.04
_OUTPUTS = {"y": "c + 5 + 2.4*p", "q": "1.9*c + 0.25*5 + 0.7*2.4*p"}


def data() -> pd.DataFrame:
    """The authors' 48 fitting and 32 validation points, from their seed."""
    rng, sets = np.random.default_rng(266198), []
    for count in (48, 32):
        columns = {}
        for name, high in (("d", 0.6), ("p", 0.8)):
            columns[name] = (np.arange(count) + rng.random(count)) / count * high
            rng.shuffle(columns[name])
        c, p = 4 * np.exp(-2.2 * columns["d"]), columns["p"]
        columns["y"] = c + 5 + 2.4 * p + rng.normal(0, NOISE, count)
        columns["q"] = 1.9 * c + 1.25 + 1.68 * p + rng.normal(0, NOISE, count)
        sets.append(pd.DataFrame(columns))
    return pd.concat(sets, ignore_index=True)


def problem() -> Problem:
    """The domain is all that the cavern's table covers, which is twenty times what was measured."""
    return table_problem(
        data(),
        response="c",
        outputs={name: {"formula": formula, "noise": NOISE} for name, formula in _OUTPUTS.items()},
        variables={"d": (0, 12)},
        baseline="4*max(1 - d, 0)",
        constraints={"min": 0, "decreasing": ["d"]},
    )


def derive(folder: Path) -> Result:
    """The gate may ask for up to three more tests, which the synthetic truth answers."""
    rng = np.random.default_rng(0)
    result = select(
        problem(), lambda test: 4 * np.exp(-2.2 * test["d"]) + rng.normal(0, NOISE / np.hypot(1, 1.9))
    )
    result.save(folder / "result")
    export(
        result,
        folder / "export",
        **STATED,
        unit="Pa",
        bind={"d": f"kappa/{LENGTH}"},
        scale=1.5 / 4,
        residual=0,
    )
    return result
