"""How each property reaches a zone: as a number, a table or a callback. Everything here is in the law's unit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from codegen.knots import Table, tabulate
from codegen.law import STATE, Law, is_stress
from codegen.rock_mass import reduced, uses_gsi
from codegen.settings import MAX_KNOTS, Settings
from codegen.tail import with_tails
from codegen.zone_size import Softening, softenings, stretched
from egsc_core.errors import InputError, suggest
from egsc_core.formula import Formula, constant
from egsc_core.formula.calculus import derivative
from egsc_core.formula.tree import call, substitute
from egsc_core.materials.material import SLOTS, STRENGTHS, limits_of
from egsc_core.materials.softening import MEASURES
from egsc_core.units import conversion

ELASTIC = ("bulk", "shear", "young", "poisson")  # in the order that FLAC3D needs


@dataclass(frozen=True)
class Transfer:
    law: Law
    settings: Settings
    numbers: Mapping[str, float]
    tables: Mapping[str, Table]
    callbacks: Mapping[str, Formula]
    ends: Mapping[str, float]  # the plastic strain after which each law is constant
    length: float  # of calibration, or 0
    softenings: Mapping[int, Softening]  # by measure of plastic strain, if there is a length

    def peak(self, keyword: str) -> float:
        return (
            self.softenings[measure].peak if (measure := MEASURES[SLOTS[keyword]]) in self.softenings else 0.0
        )

    def span(self, keyword: str) -> tuple[float, float]:
        """The least and the most that it sets. For a property that it does not set, an empty range."""
        if keyword in governed(*self.law.formulas):
            return _span(self.law, keyword, self.ends)
        return self.numbers.get(keyword, math.inf), self.numbers.get(keyword, -math.inf)

    def as_felt(self, ratio: float) -> "Transfer":
        """By a zone of this size over the length."""
        if not self.length:
            return self
        kappa, formulas = STATE["kappa"], {}
        for key, formula in self.law.formulas.items():
            read_at = call("min", kappa, constant(self.peak(key))) + ratio * call(
                "max", kappa - self.peak(key), constant(0)
            )
            formulas[key] = substitute(formula, {"kappa": read_at})
        tables = {
            key: replace(
                each,
                points=np.column_stack(
                    [stretched(each.points[:, 0], self.peak(key), 1 / ratio), each.points[:, 1]]
                ),
            )
            for key, each in self.tables.items()
        }
        return replace(
            self,
            law=replace(self.law, formulas=formulas),
            tables=tables,
            callbacks={key: formulas[key] for key in self.callbacks},
            ends={key: end / min(ratio, 1.0) for key, end in self.ends.items()},
        )

    def factor(self, keyword: str = "cohesion") -> float:
        """From the law's unit to the model's."""
        return conversion(self.law.unit, self.settings.unit) if is_stress(keyword) else 1.0

    @property
    def models(self) -> list[str]:
        return self.law.models(list(self.numbers))


def governed(*keywords: str) -> list[str]:
    """The properties that these laws set."""
    envelope = ["joint-cohesion", "joint-friction"]
    return [name for keyword in keywords for name in (envelope if keyword == "joint-strength" else [keyword])]


def transfer_of(law: Law, settings: Settings) -> Transfer:
    if settings.slot and not settings.group:
        raise InputError("--slot needs a --group.")
    if uses_gsi(settings) and law.model:  # it reduces every strength and the stiffness
        settings = settings.model_copy(update={"elastic": True, "assumed": True})
    keywords, length = _number_keywords(law, settings), _length(law, settings)
    law, ends = _with_known_laws(*with_tails(law, settings.residual), settings)
    law = _dilation_limited(reduced(law, settings, [*law.formulas, *keywords]))
    numbers = {key: float({**law.assumed, **law.fitted}[key]) for key in keywords if key not in law.formulas}
    for keyword, value in settings.properties.items():
        if keyword not in STRENGTHS:
            raise InputError(f"--properties: {keyword!r} is not a strength. {suggest(keyword, STRENGTHS)}")
        if keyword in governed(*law.formulas):
            raise InputError(f"--properties: {keyword} has a law, so it cannot be a number too.")
        if not limits_of(keyword)[0] <= value <= limits_of(keyword)[1]:
            raise InputError(f"--properties: {keyword} = {value:g} is impossible.")
        numbers[keyword] = value / (conversion(law.unit, settings.unit) if is_stress(keyword) else 1.0)
        law = law.noting("Stated by the user", f"{keyword} = {value:g}, in place of any other value here.")
    law = _below_friction(law, numbers, ends, settings)
    found = softenings(law, ends, numbers) if length else {}
    tables, callbacks = {}, {}
    for keyword in sorted(law.formulas, key=SLOTS.__getitem__):
        formula = law.formulas[keyword]
        if formula.variables - {"kappa"} or keyword == "joint-strength":
            callbacks[keyword] = formula
        elif formula.variables:
            tables[keyword] = _table(
                keyword,
                formula,
                ends.get(keyword, max(ends.values())),
                settings,
                found.get(MEASURES[SLOTS[keyword]]),
            )
        else:
            numbers[keyword] = formula.value
    for joint in ("", "joint-"):
        if {f"{joint}dilation", f"{joint}friction"} <= set(tables):
            tables[f"{joint}dilation"] = _under(tables[f"{joint}dilation"], tables[f"{joint}friction"])
    if (settings.tab or settings.csv or settings.knots) and not tables:
        raise InputError(
            "This law does not depend on plastic strain alone, so it has no table for --tab, --csv or --knots."
        )
    return Transfer(
        _with_assumptions(law, numbers),
        settings,
        numbers,
        tables,
        callbacks,
        ends,
        length if ends else 0.0,
        found,
    )


def _with_known_laws(law: Law, ends: dict[str, float], settings: Settings) -> tuple[Law, dict[str, float]]:
    """A law of shear strength means nothing without the known one that it was fitted beside."""
    measures = {MEASURES[SLOTS[key]] for key in law.formulas}
    for key, (formula, end) in law.known.items():
        beside = MEASURES[SLOTS[key]] in measures and "dilation" not in key
        if key in settings.properties or not (beside or settings.assumed):
            continue
        if missing := formula.variables - set(law.domain):
            raise InputError(
                f"The known {key} depends on {min(missing)}, so the problem's [variables] need that too."
            )
        law, ends = replace(law, formulas={**law.formulas, key: formula}), ends | ({key: end} if end else {})
    return law, ends


def _span(law: Law, keyword: str, ends: Mapping[str, float]) -> tuple[float, float]:
    """The least and the most that a law gives. A joint's envelope gives its friction as the angle of its tangent."""
    if keyword not in law.formulas:
        slope = call("max", derivative(law.formulas["joint-strength"], "sn"), constant(0))
        law = replace(law, formulas={keyword: call("atan", slope) * (180 / math.pi)})
    kappa = max(ends.values(), default=0.0) * np.linspace(0, 1, 1001) ** 2
    stresses = product(*(np.linspace(*law.domain.get(name, (0.0, 0.0)), 5) for name in ("s3", "sn")))
    values = np.array([law.values(keyword, kappa, *at) for at in set(stresses)])
    return float(np.nanmin(values)), float(np.nanmax(values))


def _below_friction(
    law: Law, numbers: dict[str, float], ends: Mapping[str, float], settings: Settings
) -> Law:
    """An assumed dilation comes down with a friction that is reduced or falls. It changes `numbers`."""
    for joint in ("", "joint-"):
        dilation, friction = f"{joint}dilation", f"{joint}friction"
        least = (
            _span(law, friction, ends)[0]
            if friction in governed(*law.formulas)
            else numbers.get(friction, 90.0)
        )
        if dilation in law.formulas and friction in numbers and _span(law, dilation, ends)[1] > least:
            law = replace(
                law, formulas={**law.formulas, dilation: call("min", law.formulas[dilation], constant(least))}
            )
        if numbers.get(dilation, 0.0) > least:
            if dilation in settings.properties:
                raise InputError(f"--properties: {dilation} cannot exceed the least {friction}, {least:.4g}.")
            numbers[dilation] = max(least - 1e-6, 0.0)
            law = law.noting(
                "Dilation", f"{dilation} is cut to {least:.4g}, since it cannot exceed {friction}."
            )
    return law


def _length(law: Law, settings: Settings) -> float:
    if settings.calibration_length == "recorded" and not law.length:
        raise InputError(
            "--calibration-length recorded: this law's problem has no [material] calibration_length."
        )
    stated = law.length if settings.calibration_length == "recorded" else settings.calibration_length
    return stated if isinstance(stated, float | int) else 0.0


def _number_keywords(law: Law, settings: Settings) -> list[str]:
    known = [key for key, value in law.assumed.items() if isinstance(value, int | float)]
    keywords = [key for key in (*law.fitted, *(known if settings.assumed else ())) if key in STRENGTHS]
    if settings.elastic:
        if len(moduli := [key for key in ELASTIC if key in (*law.fitted, *known)]) != 2:
            raise InputError("--elastic: this law comes with no elastic properties.")
        keywords += moduli
    return keywords


def _dilation_limited(law: Law) -> Law:
    """Where both follow laws, the driver keeps dilation at or below friction. FLAC3D would stop instead."""
    formulas = dict(law.formulas)
    for joint in ("", "joint-"):
        dilation, friction = f"{joint}dilation", f"{joint}friction"
        if dilation in formulas and friction in formulas:
            formulas[dilation] = call("min", formulas[dilation], formulas[friction])
    return replace(law, formulas=formulas)


def _table(
    keyword: str, formula: Formula, end: float, settings: Settings, softening: Softening | None
) -> Table:
    table = tabulate(formula, end, settings.tolerance, settings.knots)
    if (
        len(table.points) > MAX_KNOTS
        or table.error > settings.tolerance * table.span + 1e-12 * np.abs(table.points).max()
    ):
        raise InputError(
            f"A table of {keyword} with {len(table.points)} knots misses the law by {100 * table.error / table.span:.2g}% "
            f"of its range, and the tolerance is {100 * settings.tolerance:g}%. Change --knots or --tolerance."
        )
    if softening and 0 < softening.peak < end:  # the stretch begins at a knot
        x = np.union1d(table.points[:, 0], [softening.peak])
        table = replace(table, points=np.column_stack([x, np.interp(x, *table.points.T)]))
    if "dilation" not in keyword:  # a law that is proved to stop at zero may miss it by roundoff
        table.points[:, 1] = np.maximum(table.points[:, 1], 0.0)
    return table


def _under(dilation: Table, friction: Table) -> Table:
    """Where the two laws meet, chords between different knots would cross."""
    x = np.union1d(dilation.points[:, 0], friction.points[:, 0])
    own, most = (np.interp(x, *each.points.T) for each in (dilation, friction))
    if (own <= most).all():
        return dilation
    points = np.column_stack([x, np.minimum(own, most - 1e-9)])
    return replace(dilation, points=points, error=max(dilation.error, friction.error))


def _with_assumptions(law: Law, numbers: Mapping[str, float]) -> Law:
    if law.model is None:
        return law.noting(
            "Assumed, not tested", "Every other property, dilation and tension after the peak among them."
        )
    taken = {*law.fitted, *governed(*law.formulas)}
    assumed = {key: value for key, value in law.assumed.items() if key in law.known or key not in taken}
    stated = ", ".join(
        f"{key} = {value:.6g}" if type(value) is float else f"{key} = {value}"
        for key, value in assumed.items()
    )
    if law.fitted:
        fitted = (
            f"{key} = {value:.6g}{'' if key in numbers else ' (not applied)'}"
            for key, value in law.fitted.items()
        )
        law = law.noting("Fitted with it", ", ".join(fitted))
    own = [key for key in (each.removeprefix("table-") for each in assumed) if key in STRENGTHS]
    own = [key for key in own if key not in (*numbers, *law.formulas)]
    kept = f" The zones keep their own {', '.join(own)}." * bool(own)
    return law.noting(
        "Assumed, not tested",
        f"{stated or 'Nothing more'}, with stresses in {law.unit}.{kept} Whatever has no law is taken to be the same after "
        "the peak as before it, though FLAC3D cuts tension to c/tan(friction).",
    )
