"""The gate on a decision: does every plausible law meet the limits, does none, or does it depend?"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from egsc_core.arrays import Array
from egsc_core.errors import InputError
from egsc_core.evidence.planning import in_words
from egsc_core.files import write_text
from egsc_core.formula import Program
from flac_bridge.decisions.plausible import Draw, Plausible
from flac_bridge.decisions.surrogate import LAW, Fitted, chosen_draws, features_of, fitted
from flac_bridge.jobs.excavation import Excavation, Solver

FILE_NAME, FORMAT_VERSION = "decision.json", 1
UNTESTED, MESH, NOISE = "plastic strains far beyond the tests", "the mesh", "the solver's noise"
UNSETTLED = "runs that did not converge"  # which may be a collapse, or too low a limit of cycles
UNLIKE, UNCONFINED = "a bound value far from the tests", "confinements far from the tests"
# A result rests on untested strains if zones at over twice the tested strain hold this share of all plastic strain.
_FAR, _RESTING = 2.0, 0.1
_SLACK = 0.25  # of the highest tested confinement: so far below the lowest is far from the tests

_USEFUL = 0.95  # a test that would leave more of the range is not named

Conclusion = Literal["meets", "fails", "depends"]


@dataclass(frozen=True)
class Quantity:
    """In size, at the stage where it is largest. It is infinite where a run did not converge."""

    name: str
    limit: float
    selected: float
    low: float  # of the 90% range
    high: float
    runs: list[float]
    noise_floor: float
    mesh_effect: float | None  # the other mesh's value, less this one's
    conclusion: Conclusion
    causes: list[str]  # on which it depends, the greatest first
    test: dict[str, float] | None  # the laboratory test that would most narrow the range
    rock: str | None  # the result whose rock is to be tested
    test_in_words: str | None
    narrowing: float | None  # the share of the range that it should leave


@dataclass(frozen=True)
class Verdict:
    solver: str
    conclusion: Conclusion
    quantities: list[Quantity]
    runs: int
    not_converged: int
    untested_share: float  # the most, in any run
    varied: dict[str, tuple[float, float]]
    assumptions: list[str]  # of a rock mass
    cautions: list[str]

    @property
    def words(self) -> str:
        causes = dict.fromkeys(cause for each in self.quantities for cause in each.causes)
        return {
            "meets": "Every plausible law meets the limits.",
            "fails": "No plausible law meets the limits.",
            "depends": f"It depends, on {' and on '.join(causes)}.",
        }[self.conclusion]


def largest(excavation: Excavation, law: str, name: str) -> float:
    rows = [row for row in excavation.rows if row["law"] == law]
    if any(row["status"] == "not run" for row in rows) and all(
        row["status"] != "not converged" for row in rows
    ):
        raise InputError(f"The run {law!r} has not finished. Run the job again.")
    sizes = np.abs([row.get(name, np.inf) for row in rows])
    if np.isnan(sizes).all():
        raise InputError(
            f"[decision] limits: {name} has no value at any stage. Its point is excavated, or no zone is null."
        )
    return float(np.nanmax(sizes))


def _untested_shares(excavation: Excavation, law: str, far: float) -> Array:
    """Of all plastic strain: that in zones at `far` times the tested strain, and at a confinement far from the tests."""
    if (stage := excavation.last_converged(law)) < 1:
        return np.zeros(2)
    fields = excavation.fields(law, stage)
    times, outside = fields.beyond(excavation.laws[law], _SLACK)
    strain = times * fields.volumes
    return np.array([strain[times > far].sum(), strain[outside].sum()]) / (strain.sum() or 1.0)


def _best_test(plausible: Plausible, found: Fitted) -> tuple[dict[str, float], str, float] | None:
    """The test, its rock, and the share of the range that it should leave.

    By the regression of the response on what each test would show of the law, over the draws.
    """
    finite, tests = np.isfinite(found.values), []
    response = np.where(finite, found.values, 2 * found.values[finite].max(initial=1.0))
    for number, rock in enumerate(plausible.rocks):
        result = rock.result
        laws = (draw.drawn[number][0][result.record.target] for draw in plausible.draws)
        programs = [Program(law, result.domain.names) for law in laws]
        for offer in result.record.offers:
            shown = np.array([program.values(np.array(offer.points)) for program in programs])
            covariance = np.cov(np.column_stack([response, np.nan_to_num(shown)]).T)
            spread = covariance[1:, 1:] + np.diag(np.square(offer.sd)) + result.band.bias**2 + offer.shared**2
            share = covariance[0, 1:] @ np.linalg.solve(spread, covariance[0, 1:]) / (covariance[0, 0] or 1.0)
            tests.append(
                (share / offer.cost, (offer.settings, rock.name, float(np.sqrt(max(1 - share, 0.0)))))
            )
    return max(tests, key=lambda each: each[0])[1] if tests else None


def _judged(
    name: str, plausible: Plausible, found: Fitted, runs: Array, others: Mapping[str, float], untested: Array
) -> Quantity:
    """`others` are the selected law's own value, and those of its perturbed rerun and on the other mesh."""
    limit, selected = plausible.decision.limits[name], others["selected"]
    low, high = (float(f"{end:.12g}") for end in np.quantile(found.samples, [0.05, 0.95], method="nearest"))
    gaps = {key: 0.0 if value == selected else value - selected for key, value in others.items()}
    floor, mesh, every = abs(gaps["rerun"]), gaps.get("mesh"), np.array([*runs, selected])
    # What the selected law assumes may lie outside the ranges that are varied.
    varied = runs if plausible.decision.vary else every
    meets, fails = max(high, every.max()) <= limit, min(low, varied.min()) > limit
    causes = []
    if not (meets or fails):
        causes = [
            cause for cause, share in sorted(found.shares.items(), key=lambda item: -item[1]) if share > 0.15
        ] or [LAW]
    causes += [UNSETTLED] * (not np.isfinite(every).all() and not (fails and np.isfinite(varied).any()))
    edge, sign = (high, 1.0) if meets else (low, -1.0)
    for cause, shift in ((NOISE, sign * floor), (MESH, mesh or 0.0)):
        if (meets or fails) and np.isfinite(edge) and (edge + shift <= limit) != meets:
            causes.append(cause)
    causes += [
        cause
        for cause, share in zip((UNTESTED, UNCONFINED), untested, strict=True)
        if share > _RESTING and not fails
    ]
    causes += [UNLIKE] * (
        any("Untested" in rock.law(rock.nominal).facts for rock in plausible.rocks) and not fails
    )
    best = _best_test(plausible, found) if {LAW, UNTESTED} & set(causes) else None
    test, rock, narrowing = best if best and (best[2] < _USEFUL or UNTESTED in causes) else (None, None, None)
    conclusion: Conclusion = "depends" if causes else "meets" if meets else "fails"
    return Quantity(
        name,
        limit,
        selected,
        low,
        high,
        runs.tolist(),
        floor,
        mesh,
        conclusion,
        causes,
        test,
        rock,
        next(
            (
                in_words(test, each.result.record.material)
                for each in plausible.rocks
                if test and each.name == rock
            ),
            None,
        ),
        narrowing,
    )


def decide(excavation: Excavation, plausible: Plausible, solver: Solver, out: Path) -> Verdict:
    """`excavation` has run the selected law. Writes `decision.json`."""
    job, path, decision = plausible.job, plausible.path, plausible.decision
    law, stage = decision.law, excavation.last_converged(decision.law)
    for name in decision.limits:  # before any more runs
        largest(excavation, law, name)
    features = features_of(
        plausible, excavation.fields(law, stage) if stage > 0 else None, excavation.laws[law]
    )
    chosen = chosen_draws(features, count := plausible.count)
    draws = {f"draw_{index}": plausible.draws[index] for index in chosen}
    rerun = Draw(
        [
            ({key: (1 + 1e-6) * each for key, each in laws.items()}, values)
            for laws, values in plausible.nominal.drawn
        ]
    )
    solver.progress(f"Taking {count} plausible laws through the excavation")
    batch = solver.run(
        job, path, {name: plausible.parts(draw) for name, draw in (draws | {"rerun": rerun}).items()}, out
    )
    others = {"selected": (excavation, law), "rerun": (batch, "rerun")}
    if decision.mesh:
        remeshed = job.model_copy(update={"model": job.model.model_copy(update={"file": decision.mesh})})
        others["mesh"] = solver.run(remeshed, path, {law: excavation.laws[law]}, out / "other_mesh"), law
    every = [*others.values(), *((batch, name) for name in draws)]
    # The draws vary only the coefficients of a result's further laws, so a doubt about those allows no reach at all.
    further = any(doubt.startswith("Of ") for rock in plausible.rocks for doubt in rock.result.record.doubts)
    untested = np.max([_untested_shares(*run, 1.0 if further else _FAR) for run in every], axis=0)
    quantities = []
    for name in decision.limits:
        runs = np.array([largest(batch, draw, name) for draw in draws])
        values = {key: largest(*run, name) for key, run in others.items()}
        found = fitted(features, chosen, runs, None if decision.vary else values["selected"])
        quantities.append(_judged(name, plausible, found, runs, values, untested))
    conclusions = {each.conclusion for each in quantities}
    verdict = Verdict(
        excavation.solver,
        "fails" if "fails" in conclusions else "depends" if "depends" in conclusions else "meets",
        quantities,
        len(every),
        sum(run.last_converged(name) < len(job.stages) for run, name in every),
        float(untested[0]),
        dict(decision.vary),
        excavation.assumptions([law]),
        excavation.cautions([law]),
    )
    content = json.dumps(
        {"format_version": FORMAT_VERSION, "words": verdict.words, **asdict(verdict)}, indent=1
    )
    write_text(out / FILE_NAME, content.replace("-Infinity", '"-inf"').replace("Infinity", '"inf"') + "\n")
    return verdict
