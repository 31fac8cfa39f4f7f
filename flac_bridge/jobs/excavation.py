"""A job's results, and the solver that gets them."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from egsc_core.display import html_table
from egsc_core.errors import InputError
from egsc_core.files import write_text
from flac_bridge.checking import SOLVERS
from flac_bridge.console import Console
from flac_bridge.jobs.fields import Fields
from flac_bridge.jobs.folder import SCRIPT, write_folder
from flac_bridge.jobs.laws import Part
from flac_bridge.jobs.schema import Job
from flac_bridge.jobs.solving import Progress, read_record, require_no_error, solve

TABLE = "stages.csv"
_OF_SOLVE = ("cycles", "ratio_average", "ratio_local")
_OF_ROCK = (
    "wall_displacement",
    "yielded_zones",
    "yield_depth",
    "zones_beyond_strain",
    "zones_beyond_confinement",
)


def response_names(job: Job) -> list[str]:
    return [
        *_OF_ROCK,
        *(f"convergence_{name}" for name in job.convergence),
        *(f"{n}_u{a}" for n in job.monitor for a in "xyz"),
    ]


@dataclass(frozen=True)
class Excavation:
    """Stage 0 is the model before any excavation, from which displacements are counted."""

    job: Job
    laws: Mapping[str, Sequence[Part]]
    plan: Mapping[str, Any]
    folder: Path  # of the solver's own files
    decision: Any = None  # the `Verdict`, if the job has a [decision]

    def __repr__(self) -> str:
        return f"<Excavation on {self.solver}: {', '.join(self.laws)}; {'converged' if self.converged else 'NOT CONVERGED'}>"

    def _repr_html_(self) -> str:
        shown = [
            "law",
            "stage",
            "status",
            "wall_displacement",
            *(f"convergence_{n}" for n in self.job.convergence),
            "yielded_zones",
        ]
        facts = [("Solver", self.solver), *([("Decision", self.decision.words)] if self.decision else [])]
        facts += [("Assumed", text) for text in self.assumptions()] + [
            ("Caution", text) for text in self.cautions()
        ]
        return html_table(facts) + html_table(
            ([row.get(name, "") for name in shown] for row in self.rows), shown
        )

    @property
    def solver(self) -> str:
        return SOLVERS[self.folder.name]

    def assumptions(self, laws: Sequence[str] = ()) -> list[str]:
        """Of each rock mass in these laws, or in all."""
        materials = (
            part.summary["facts"]["Material"] for law in laws or self.laws for part in self.laws[law]
        )
        return [text for text in dict.fromkeys(materials) if "ROCK MASS" in text]

    def cautions(self, laws: Sequence[str] = ()) -> list[str]:
        """Where one of these laws, or of all, is not accepted, or is used on other rock than it was fitted to."""
        found = []
        for law in laws or self.laws:
            texts = ["Its law is provisional."] * any(
                p.summary["status"] == "provisional" for p in self.laws[law]
            )
            texts += [part.summary["facts"].get("Untested") for part in self.laws[law]]
            texts += (self.record(law, 0) or {}).get("notices", [])
            found += [f"{law}: {text}" for text in dict.fromkeys(texts) if text]
        return found

    def _keys(self, law: str) -> list[str]:
        return next(each["keys"] for each in self.plan["laws"] if each["name"] == law)

    def record(self, law: str, stage: int) -> dict[str, Any] | None:
        return read_record(self.folder, self._keys(law)[stage])

    def status(self, law: str, stage: int) -> str:
        record = self.record(law, stage)
        return "not run" if record is None else "converged" if record["converged"] else "not converged"

    def last_converged(self, law: str) -> int:
        """−1 if not even the model before excavation is in equilibrium."""
        return sum(self.status(law, stage) == "converged" for stage in range(len(self.job.stages) + 1)) - 1

    @property
    def converged(self) -> bool:
        return all(self.last_converged(law) == len(self.job.stages) for law in self.laws)

    def fields(self, law: str, stage: int = -1) -> Fields:
        if (status := self.status(law, stage)) != "converged":
            raise InputError(f"The law {law!r} has no result for stage {stage}, which is {status}.")
        return Fields.read(*(self.folder / f"{self._keys(law)[each]}.npz" for each in (0, stage)))

    def responses(self, law: str, stage: int = -1) -> dict[str, float]:
        fields = self.fields(law, stage)
        strain, outside = fields.beyond(self.laws[law])
        wall = np.linalg.norm(fields.displacement[fields.wall], axis=1).max() if fields.wall.any() else np.nan
        values = [
            float(wall),
            int(fields.yielded.sum()),
            fields.yield_depth,
            int((strain > 1).sum()),
            int(outside.sum()),
        ]
        moved = {name: fields.movement(point) for name, point in self.job.monitor.items()}
        for first, second in self.job.convergence.values():  # closing is positive
            line = np.subtract(self.job.monitor[second], self.job.monitor[first])
            values.append(float((moved[first] - moved[second]) @ line / np.linalg.norm(line)))
        values += [component for each in moved.values() for component in each.tolist()]
        return dict(zip(response_names(self.job), values, strict=True))

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """One for each law and stage. A stage that did not converge has no responses."""
        rows = []
        for law in self.laws:
            for stage in range(self.status(law, 0) == "converged", len(self.job.stages) + 1):
                row = {
                    "law": law,
                    "stage": stage,
                    "solver": self.folder.name,
                    "status": self.status(law, stage),
                    "assumed": "rock mass" * bool(self.assumptions([law])),
                }
                if record := self.record(law, stage):
                    row |= {key: record[key] for key in _OF_SOLVE}
                    if record["converged"]:
                        row |= {"support_elements": record["support_elements"], **self.responses(law, stage)}
                rows.append(row)
        return rows

    def write(self, out: Path) -> None:
        stream = io.StringIO()
        columns = [
            "law",
            "stage",
            "solver",
            "status",
            *_OF_SOLVE,
            "support_elements",
            *response_names(self.job),
            "assumed",
        ]
        writer = csv.DictWriter(stream, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: value for key, value in row.items() if value == value} for row in self.rows)
        write_text(out / TABLE, stream.getvalue())
        for law, parts in self.laws.items():
            paths = [out / law / f"stage_{stage}.vtu" for stage in range(1, self.last_converged(law) + 1)]
            for stale in set((out / law).glob("stage_*.vtu")) - set(paths):
                stale.unlink()
            for stage, path in enumerate(paths, 1):
                self.fields(law, stage).write_vtu(
                    path,
                    parts,
                    " ".join(
                        [
                            f"Solver: {self.solver}. Stresses in {self.job.model.unit}.",
                            *self.assumptions([law]),
                        ]
                    ),
                )


@dataclass(frozen=True)
class Solver:
    """The stand-in, unless FLAC3D's `console` is given or FLAC3D has already `recorded` the results."""

    console: Console | None = None
    recorded: bool = False
    workers: int = -1
    progress: Progress = lambda text: None

    def run(self, job: Job, path: Path, laws: Mapping[str, Sequence[Part]], out: Path) -> Excavation:
        if self.console and self.recorded:
            raise InputError("Give a console to run the job, or --recorded to read an earlier run, not both.")
        plan = write_folder(job, path, laws, out)
        excavation = Excavation(
            job, laws, plan, out / ("flac3d" if self.console or self.recorded else "standin")
        )
        if not self.recorded:
            solve(plan, out, path, self.console, self.workers, self.progress)
        elif all(excavation.status(law, 0) == "not run" for law in laws):
            require_no_error(excavation.folder, path)
            raise InputError(
                f"{out}: FLAC3D has not run this job as it now stands. From that folder: program call '{SCRIPT}'"
            )
        return excavation
