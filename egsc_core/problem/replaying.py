"""Replaying every test of a problem file, which then needs no baseline and no measurements."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from egsc_core.formula import Formula
from egsc_core.materials import History
from egsc_core.materials.rig import ANY_STRESS, Rig
from egsc_core.materials.softening import pack
from egsc_core.problem import schema
from egsc_core.problem.laboratory_files import expanded
from egsc_core.problem.replay_loading import load_replay_problem, read_specimens
from egsc_core.problem.replay_model import ReplayProblem
from egsc_core.problem.replay_schema import Laboratory


@dataclass(frozen=True)
class Bench:
    """The tests of a file, and its problem if it declares a baseline."""

    spec: Laboratory
    source: str
    problem: ReplayProblem | None

    @property
    def names(self) -> list[str]:
        return [test.label(number) for number, test in enumerate(self.spec.tests, 1)]

    def histories(
        self, laws: Mapping[str, Formula] | None = None, parameters: Mapping[str, float] | None = None
    ) -> list[History]:
        if self.problem:
            return self.problem.histories(laws, parameters)
        histories = []
        for specimen in read_specimens(self.spec, self.source):
            material = specimen.material
            rig = Rig([specimen.loading], material.attributes)
            packed = pack(material.laws, rig.inputs, ANY_STRESS, self.spec.units.per_fraction, material.heals)
            histories += rig.histories(packed, np.array([material.vector()]), [specimen.place])
        return histories


def load_bench(path: str | PathLike[str]) -> Bench:
    file = Path(path)
    content = expanded(schema.read_toml(file), file)
    if "baseline" in content:
        problem = load_replay_problem(content, file)
        return Bench(problem.spec, str(file), problem)
    return Bench(schema.validate(Laboratory, content, str(file), file.parent), str(file), None)
