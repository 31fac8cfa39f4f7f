"""The one loop: propose, fit, verify, rank, gate, measure, repeat, and give a verdict."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np

from egsc_core.errors import InputError
from egsc_core.evidence.campaign import add_to_journal, read_journal, steps_after, with_measurements
from egsc_core.evidence.evidence_rule import EvidenceRule
from egsc_core.evidence.forecasts import best_query, feasible, outlook, score_measurement
from egsc_core.evidence.paper_rule import PaperRule
from egsc_core.evidence.record import Measurement, Settings, Step
from egsc_core.evidence.recording import record_of
from egsc_core.evidence.result import Result, load_result
from egsc_core.evidence.rule import Rule
from egsc_core.evidence.selector import Selector
from egsc_core.evidence.withholding import odd_group, withheld_error
from egsc_core.problem import Problem, schema
from egsc_core.sources import sources_for

RULES: dict[str, Callable[[int], Rule]] = {"evidence": EvidenceRule, "paper": PaperRule}


class MeasurementError(RuntimeError):
    """`measure` failed. `result` is the selection on the measurements taken before that."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


def select(
    problem: Problem,
    measure: Callable[[dict[str, float]], Any] | None = None,
    seed: int = 0,
    *,
    rule: str | None = None,
    policy: str | None = None,
    budget: int | None = None,
    progress: Callable[[str], None] = lambda stage: None,
    after: Result | str | PathLike[str] | None = None,
    journal: str | PathLike[str] | None = None,
) -> Result:
    """Select a correction to the problem's baseline, and give a verdict on it.

    `measure` runs one test, given its settings by name, and returns the response. Without it the result
    lists the tests worth running. `rule`, `policy` and `budget` override the problem's own.

    `after` is an earlier result of the same campaign: it is scored on the data that are new, and its measurements are
    kept. A `journal` is a file that gets each measurement at once, and from which a later call takes them up again.
    """
    settings = _settings(problem, seed, rule, policy, budget)
    if measure:
        problem.check_measurable()
    problem = problem.for_selection()
    after = after if after is None or isinstance(after, Result) else load_result(after)
    steps = steps_after(after, problem) if after else []
    problem, acquired = with_measurements(
        problem, [*(after.acquired if after else ()), *read_journal(journal, problem)]
    )
    try:
        return _select(problem, measure, settings, acquired, steps, journal, progress)
    except BaseException as error:
        if acquired and not hasattr(error, "result"):  # whatever went wrong, it costs no measurement
            vars(error)["acquired"] = acquired
            error.add_note(
                f"The measurements so far, also in .acquired: {[(m.settings, m.response) for m in acquired]}"
            )
        raise


def _select(
    problem: Problem,
    measure: Callable[[dict[str, float]], Any] | None,
    settings: Settings,
    acquired: list[Measurement],
    steps: list[Step],
    journal: str | PathLike[str] | None,
    progress: Callable[[str], None],
) -> Result:
    selector = Selector(RULES[settings.rule](settings.seed), sources_for(problem), settings.seed)
    failure: BaseException | None = None
    most = settings.budget + len(acquired) - len(read_journal(journal, problem))

    progress("Searching for corrections")
    # An only search may be longer, unless the folds repeat it in full: their error must be that of this search.
    repeated = problem.groups and problem.fold_effort == 1
    assessment = selector.assess(problem, acquired, 1.0 if measure or repeated else 2.0)
    while measure and assessment.gate.open and len(acquired) < most:
        if not (queries := feasible(assessment.problem, assessment)):
            break
        query = best_query(assessment.problem, assessment, queries, settings.policy, most - len(acquired) > 1)
        progress(f"Measurement {len(acquired) + 1} of at most {most}")
        response = None
        try:
            response = measure(dict(query.settings))
            extended = problem.measured(query, response)
        except (Exception, KeyboardInterrupt) as error:
            failure = error
            selector.notes.append(f"The measurement at {dict(query.settings)} failed: {error!r}.")
            selector.notes += [f"It gave {response!r}, which was not used."] * (response is not None)
            break
        acquired.append(
            score_measurement(assessment.problem, extended.aimed_as(assessment.problem), assessment, query)
        )
        add_to_journal(journal, problem, acquired[-1])
        problem = extended
        assessment = selector.assess(problem, acquired, 1.0 if acquired[-1].surprising else 0.7)

    with selector.arithmetic():  # held throughout, so that no thread lifts another's limit
        withheld = withheld_error(problem, selector.select_in_fold, progress)
    selector.notes += odd_group(withheld)
    problem = assessment.problem
    assessment = selector.rule.conclude(problem, assessment, withheld, acquired)
    assessment.doubts += problem.further_doubts(assessment.chosen.fit)
    tests, offers = outlook(problem, assessment, settings)
    result = Result(
        record_of(problem, assessment, withheld, acquired, tests, settings, selector.notes, offers, steps)
    )
    if isinstance(failure, KeyboardInterrupt):  # it must stay an interrupt
        vars(failure)["result"] = result
        raise failure
    if failure:
        raise MeasurementError(
            f"A measurement failed: {failure!r}. The error's .result keeps what came before.", result
        ) from failure
    return result


def _settings(
    problem: Problem, seed: int, rule: str | None, policy: str | None, budget: int | None
) -> Settings:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed: found {seed!r}, but it must be a whole number, zero or more.")
    given: dict[str, dict[str, object]] = {
        "search": {"rule": rule},
        "acquisition": {"policy": policy, "budget": budget},
    }
    declared = problem.spec.model_dump(include={"variables", "search", "acquisition"})
    for section, keys in given.items():
        declared[section] |= {key: value for key, value in keys.items() if value is not None}
    spec = schema.validate(schema.Common, declared | {"baseline": "0"}, "select")
    chosen = spec.acquisition.policy or RULES[spec.search.rule](seed).policy
    return Settings(rule=spec.search.rule, policy=chosen, budget=spec.acquisition.budget, seed=int(seed))
