"""Progress and summaries in the terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from numba.core import event

from egsc_core import Result
from egsc_core.display import entry, listed
from egsc_core.evidence.planning import in_words
from egsc_core.formula import to_text

if TYPE_CHECKING:
    from flac_bridge import Check, Excavation


@contextmanager
def noting_compilation() -> Iterator[None]:
    class Compiling(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                print("Compiling the numerical kernels. This happens only once.", file=sys.stderr)
            self.said = True

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Compiling()):
        yield


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A function that shows the current stage on standard error: a spinner, or a line each in a log."""
    with noting_compilation():
        if not sys.stderr.isatty():
            yield lambda text: print(text, file=sys.stderr)
            return
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("Reading") as status:
            yield lambda text: status.update(Text(text))


def summarise_check(check: Check) -> str:
    values = sum(len(each.expected) for quantities in check.cases.values() for each in quantities.values())
    if check.passed:
        return f"PASS on {check.solver}: {values} values in {len(check.cases)} case(s) agree with the standalone driver."
    return "\n".join(
        [f"FAIL on {check.solver}: it differs from the standalone driver.", *check.failures[:12]]
    )


def summarise_excavation(excavation: Excavation) -> str:
    lines = [entry("Solver", excavation.solver)]
    for law in excavation.laws:
        row = [row for row in excavation.rows if row["law"] == law and row["status"] != "not run"][-1:]
        if not row or row[0]["status"] != "converged" or row[0]["stage"] < len(excavation.job.stages):
            stage = excavation.last_converged(law) + 1
            lines.append(
                entry(
                    f"{law} ", f"Stage {stage} is {excavation.status(law, stage).upper()}, and has no result."
                )
            )
            continue
        names = ["wall_displacement", *(f"convergence_{name}" for name in excavation.job.convergence)]
        names += ["yielded_zones", "zones_beyond_strain", "zones_beyond_confinement"]
        lines.append(
            entry(f"{law} ", ", ".join(f"{name.replace('_', ' ')} {row[0][name]:.4g}" for name in names))
        )
    lines += [entry("Assumed", text) for text in excavation.assumptions()]
    lines += [entry("Caution", text) for text in excavation.cautions()]
    if verdict := excavation.decision:
        lines += [
            "",
            entry(
                verdict.conclusion.upper(),
                f"{verdict.words} From {verdict.runs} runs, of which {verdict.not_converged} did not converge.",
            ),
        ]
        for each in verdict.quantities:
            mesh = "" if each.mesh_effect is None else f"; the other mesh adds {each.mesh_effect:.2g}"
            facts = f"90% range {each.low:.4g} to {each.high:.4g}; limit {each.limit:g}"
            facts += f"; noise floor {each.noise_floor:.1g}{mesh}"
            lines.append(entry("Quantity", f"{each.name}: {facts}."))
            if each.test:
                gain = f"It should leave {each.narrowing:.0%} of that range."
                lines.append(entry("Best test", f"{each.test_in_words}, on the rock of {each.rock}. {gain}"))
    return "\n".join(lines)


def summarise(result: Result) -> str:
    record = result.record
    withheld = record.withheld
    lines = [
        entry(record.status.upper(), record.verdict),
        *(entry("Law", f"{target} = {to_text(law, 4)}") for target, law in result.formulas.items()),
        entry(
            "Withheld RMSE",
            f"{withheld.law:.3g} with a correction, {withheld.baseline:.3g} with the baseline",
        ),
        entry("Noise", f"{record.noise:.3g}, {record.noise_method}"),
        entry("Constraints", record.proof),
        entry("Ambiguity", record.ambiguity),
    ]
    if result.parameters:
        fitted = listed(result.parameters)
        lines.insert(1 + len(result.formulas), entry("Fitted with it", fitted))
    if locked := record.locked:
        lines.append(entry("Locked RMSE", f"{locked.law:.3g}, against the baseline's {locked.baseline:.3g}"))
    for step in record.steps[-1:]:
        outcome = (
            f"missed the new data by an RMSE of {step.error:.3g}, where {step.expected:.3g} was expected"
        )
        lines.append(
            entry(
                f"Step {len(record.steps) + 1}",
                f"The earlier law {outcome}{': a surprise' * step.surprising}.",
            )
        )
    lines += [entry("Doubt", doubt) for doubt in record.doubts]
    lines += [entry("Note", note) for note in record.notes]
    lines.append(entry("Next", record.advice))
    for test in record.next_tests:
        expected = "" if record.material else f" (expect {test.low:.4g} to {test.high:.4g})"
        lines.append(entry("Worth running", in_words(test.settings, record.material) + expected))
    return "\n".join(lines)
