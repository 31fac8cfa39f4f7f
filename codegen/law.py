"""What is carried into FLAC3D: laws of properties, and what was fitted and assumed with them."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from codegen.settings import Settings
from egsc_core import Result
from egsc_core.arrays import Array
from egsc_core.errors import InputError, suggest
from egsc_core.evidence.prover import prove
from egsc_core.formula import Formula, Program, constant, parse, to_text, variable
from egsc_core.formula.calculus import derivative
from egsc_core.formula.tree import add, call, freeze, substitute
from egsc_core.materials.material import KEYWORDS, SLOTS, SOFTENING_MODELS, STRENGTHS, Material
from egsc_core.materials.softening import STATE_VARIABLES
from egsc_core.problem import Domain, schema
from egsc_core.problem.constraints import conditions
from egsc_core.problem.replay_checks import stronger_when_confined, with_defaults

STATE = {name: variable(name) for name in STATE_VARIABLES}
_FAR = 0.2  # of a variable's domain, from the nearest test
Ranges = dict[str, tuple[float, float]]
Drawn = tuple[dict[str, Formula], dict[str, float]]


def is_angle(keyword: str) -> bool:
    return keyword.endswith(("friction", "dilation"))


def is_stress(keyword: str) -> bool:
    return keyword.endswith(("cohesion", "tension", "strength", "young", "bulk", "shear"))


@dataclass(frozen=True)
class Law:
    """Stresses are in `unit`, angles in degrees, and `kappa` is a fraction. `s3` and `sn` are compression positive."""

    formulas: Mapping[str, Formula]  # by property
    domain: Ranges
    unit: str
    status: str  # "accepted", "provisional" or "typed"
    reached: float  # the plastic strain at which the evidence ends
    facts: Mapping[str, str]  # for the header, by their labels
    fitted: Mapping[str, float] = field(default_factory=dict)
    assumed: Mapping[str, Any] = field(default_factory=dict)
    # Those of the assumed properties that follow laws, each with the plastic strain after which it is constant.
    known: Mapping[str, tuple[Formula, float]] = field(default_factory=dict)
    model: str | None = None
    heals: bool = False
    levelled: bool = False  # whether the tests showed a residual
    tested: Ranges = field(default_factory=dict)  # the confinements of the tests, where they are known
    length: float | None = None  # to which its softening belongs, as its problem records it
    extrapolated: bool = False  # one of many plausible laws, which is taken at its word over the whole domain

    def values(self, keyword: str, kappa: Array, s3: float | Array = 0.0, sn: float | Array = 0.0) -> Array:
        points = np.array(np.broadcast_arrays(kappa, s3, sn), dtype=float)
        return Program(self.formulas[keyword], STATE_VARIABLES).values(points)

    @property
    def limits(self) -> Array:
        """The lows, and then the highs, of s3 and sn."""
        return np.array(
            [self.domain.get(name, (-math.inf, math.inf)) for name in STATE_VARIABLES[1:]]
        ).T.copy()

    def noting(self, label: str, text: str) -> Self:
        return replace(self, facts={**self.facts, label: f"{self.facts.get(label, '')} {text}".strip()})

    def models(self, keywords: list[str]) -> list[str]:
        """Those that can take the laws and these other properties."""
        softens = any("kappa" in formula.variables for formula in self.formulas.values())
        needed = {*self.formulas, *keywords}
        needed |= (
            {"normal"} if any("sn" in formula.variables for formula in self.formulas.values()) else set()
        )
        return [
            model for model in (SOFTENING_MODELS if softens else KEYWORDS) if needed <= set(KEYWORDS[model])
        ]


def _spans(ranges: Ranges) -> str:
    return ", ".join(f"{name} from {low:g} to {high:g}" for name, (low, high) in ranges.items())


def provenance(result: Result, settings: Settings) -> dict[str, str]:
    """The facts that head any export of a result. Raises if its status forbids one."""
    record = result.record
    if record.status == "rejected":
        raise InputError(f"This result is rejected, so it cannot be exported. {record.verdict}")
    if record.status == "provisional" and not settings.provisional:
        raise InputError(
            f"This result is provisional. {record.verdict} To export it all the same, marked so, give --provisional."
        )
    return {
        "Law": "; ".join(f"{target} = {formula}" for target, formula in result.formulas.items()),
        "Status": " ".join([f"{record.status.upper()}.", record.verdict, *record.doubts]),
        "Domain": ", ".join([_spans(record.domain), *result.spec.constraints.where]),
        "Result SHA-256": result.digest,
    }


def law_of(result: Result, settings: Settings, drawn: Drawn | None = None) -> Law:
    """`drawn` is one of the laws that the result finds plausible, in place of its own."""
    record, facts = result.record, provenance(result, settings)
    formulas, parameters = drawn or (result.formulas, result.parameters)
    if settings.formula or settings.domain or settings.also:
        raise InputError("Give a result or a --formula with its --domain, not both.")
    if (material := record.material) is None:
        points = np.array(record.observations.points)
        return _verified(
            _bound(result, {settings.property or "": result.formula}, settings, facts, points), settings
        )
    if settings.property or settings.law_unit:
        raise InputError(
            f"This law is of {record.target}, in {material.stress_unit}: it takes no --property or --law-unit."
        )
    if settings.scale != 1:
        raise InputError(
            "--scale: this law was fitted to curves, in known units. To reduce it, use --material."
        )
    if stated := set(settings.bind) & set(STATE):
        raise InputError(f"--bind: {min(stated)} is the zone's own, and cannot be bound.")
    per_fraction = 100.0 if material.strain_unit == "%" else 1.0
    own = {name: name for name in record.domain if name in STATE}
    own |= {"kappa": f"{per_fraction}*kappa"} if "kappa" in own else {}
    reached = np.full((len(record.domain), 1), material.plastic_strain_reached)
    bound = settings.model_copy(update={"bind": own | settings.bind, "law_unit": material.stress_unit})
    declared = record.problem["material"]
    facts["Law"] += f", in {material.stress_unit}" + ", with kappa in percent" * (per_fraction == 100)
    facts |= {"Bound": _bindings(settings)} if settings.bind else {}
    if settings.elastic and (unknown := set(material.undetermined) & {"young", "poisson", "bulk", "shear"}):
        raise InputError(
            f"--elastic: the tests cannot determine {min(unknown)}, so set the elastic properties yourself."
        )
    if material.undetermined:
        facts["Undetermined"] = f"The tests cannot determine {' or '.join(material.undetermined)}."
    known, properties = _known_laws(result), declared.get("properties", {})
    zeros = [
        key for key in KEYWORDS[material.model] if key in STRENGTHS and key.endswith(("dilation", "tension"))
    ]
    zeros = [key for key in zeros if key not in (*formulas, *parameters, *known)]
    law = _bound(
        result, {key: formula for key, (formula, _) in known.items()} | formulas, bound, facts, reached
    )
    return replace(
        law,
        formulas={key: law.formulas[key] for key in formulas},
        known={key: (law.formulas[key], end / per_fraction) for key, (_, end) in known.items()},
        fitted=parameters,
        length=declared.get("calibration_length"),
        extrapolated=drawn is not None,
        assumed=dict.fromkeys(zeros, 0.0) | properties,
        model=material.model,
        levelled=material.residual_observed,
        heals=declared.get("heals", False),
        tested=_tested(record.problem["tests"], [each.settings["stress"] for each in record.acquired]),
    )


def _known_laws(result: Result) -> dict[str, tuple[Formula, float]]:
    """The tables and formulas among the problem's known properties, and where each ends in plastic strain."""
    record, kappa, found = result.record, STATE["kappa"], {}
    declared = record.problem["material"]
    for slot, law in Material(
        declared["model"], declared.get("properties", {}), list(record.domain)
    ).laws.items():
        keyword = next(key for key in SLOTS if SLOTS[key] == slot)
        if keyword in result.formulas:
            continue
        if isinstance(law, Formula):
            end = record.domain.get("kappa", (0.0, 0.0))[1] * ("kappa" in law.variables)
            found[keyword] = substitute(law, {"kappa": call("min", kappa, constant(end))} if end else {}), end
        else:
            pieces = (
                (y1 - y0) / (x1 - x0) * call("min", call("max", kappa - x0, constant(0)), constant(x1 - x0))
                for (x0, y0), (x1, y1) in pairwise(law.tolist())
            )
            found[keyword] = add(constant(law[0, 1]), *pieces), float(law[-1, 0])
    return found


def _tested(tests: list[dict[str, Any]], acquired: list[float]) -> Ranges:
    """Effective stresses. A strain path has no one confinement."""
    stresses: dict[str, list[float]] = {}
    for test in tests:
        if test["kind"] != "strain-path":
            name, key = ("sn", "normal_stress") if test["kind"] == "direct-shear" else ("s3", "confinement")
            applied = [test.get(key) or 0.0, *acquired]
            stresses.setdefault(name, []).extend(each - test.get("pore_pressure", 0.0) for each in applied)
    return {name: (min(values), max(values)) for name, values in stresses.items()}


def _bindings(settings: Settings) -> str:
    stated = [f"{name} = {value}" for name, value in settings.bind.items()]
    return ", ".join(stated + [f"the law is multiplied by {settings.scale:g}"] * (settings.scale != 1))


def _bound(
    result: Result, formulas: Mapping[str, Formula], settings: Settings, facts: dict[str, str], tested: Array
) -> Law:
    """With each variable replaced by a number, or by a linear function of one of the zone's own."""
    names, domain = result.domain.names, {}
    if unknown := set(settings.bind) - set(names):
        raise InputError(
            f"--bind: {min(unknown)!r} is not a variable of the law. {suggest(min(unknown), names)}"
        )
    values, reached, untested = {}, math.inf, []
    for axis, (name, ends) in enumerate(result.record.domain.items()):
        if name not in settings.bind:
            raise InputError(
                f"Say what the law's variable {name} is in a zone: --bind {name}=NUMBER, or a linear function of "
                f"kappa (a fraction), s3 or sn, such as --bind {name}=100*kappa."
            )
        values[name] = value = parse(str(settings.bind[name]), STATE, f"--bind {name}")
        if not value.variables:
            if not ends[0] <= value.value <= ends[1]:
                raise InputError(
                    f"--bind: {name} = {value.value:g} is outside its domain, {ends[0]:g} to {ends[1]:g}."
                )
            if np.abs(result.band.tested[axis] - value.value).min() > _FAR * (ends[1] - ends[0]):
                untested.append(f"{name} = {value.value:g}")
            continue
        own = min(value.variables)
        slope, start = derivative(value, own), substitute(value, {own: constant(0)})
        if len(value.variables) > 1 or slope.op != "const" or not slope.value or own in domain:
            raise InputError(
                f"--bind {name}: {value} must be linear in one of kappa, s3 and sn, and its only use."
            )
        low, high = sorted((end - start.value) / slope.value for end in ends)
        if own == "kappa":
            if not low <= 1e-12 * high < high:
                raise InputError(
                    f"--bind {name}: a zone starts at kappa = 0, but the law holds from {low:g} to {high:g}."
                )
            low, reached = 0.0, float(((tested[axis] - start.value) / slope.value).max())
        domain[own] = low, high
    if result.record.material is None:
        facts = facts | {
            "Bound": f"{settings.property}, in {settings.law_unit or 'degrees'}: {_bindings(settings)}"
        }
    bound = {
        target: settings.scale * substitute(freeze(formula), values) for target, formula in formulas.items()
    }
    _require_inside(result, values, domain)
    facts = facts | ({"Untested": f"No test was near {' or '.join(untested)}."} if untested else {})
    return Law(bound, domain, _unit(bound, settings), result.status, reached, facts)


def _require_inside(result: Result, values: Mapping[str, Formula], domain: Ranges) -> None:
    """A zone's variables are each kept in their own range, which must not leave the part that `where` verified."""
    box = _box({name: domain.get(name, (0.0, 1.0)) for name in STATE_VARIABLES})
    points = np.hstack([box.rim(32), box.spread(64)])
    own = np.array([Program(values[name], STATE_VARIABLES).values(points) for name in result.domain.names])
    result.domain.require(own, lambda _: "A zone could take the law where it was not verified")


def _unit(formulas: Mapping[str, Formula], settings: Settings) -> str:
    dimensional = any(is_stress(key) or formula.variables - {"kappa"} for key, formula in formulas.items())
    if dimensional and not settings.law_unit:
        raise InputError("State the unit of the law's own stresses with --law-unit. It is never guessed.")
    return settings.law_unit or settings.unit


def _box(ranges: Ranges) -> Domain:
    variables = {
        name: schema.validate(schema.Variable, ends, f"--domain {name}") for name, ends in ranges.items()
    }
    return Domain.declare(variables, (), "--domain")


def typed_law(settings: Settings) -> Law:
    if settings.formula is None or settings.property is None:
        raise InputError("Give a result's folder, or a --formula and the --property that it governs.")
    if settings.bind:
        raise InputError("--bind is for a result. Write a typed formula in kappa, s3 and sn.")
    if settings.property in settings.also:
        raise InputError(f"--also: {settings.property} is the --property, and has the --formula.")
    formulas = {settings.property: settings.scale * parse(settings.formula, STATE, "--formula")}
    formulas |= {key: parse(text, STATE, f"--also {key}") for key, text in settings.also.items()}
    if unknown := set(settings.domain) - set(STATE):
        raise InputError(f"--domain: {min(unknown)!r} is not one of kappa, s3 and sn.")
    if missing := {name for each in formulas.values() for name in each.variables} - set(settings.domain):
        raise InputError(f"State where the formula holds: --domain {min(missing)}=LOW:HIGH.")
    if settings.domain.get("kappa", (0.0,))[0] != 0:
        raise InputError("--domain: a zone starts with no plastic strain, so kappa must start at 0.")
    unit, text = (
        _unit(formulas, settings),
        "; ".join(f"{key} = {to_text(each)}" for key, each in formulas.items()),
    )
    facts = {
        "Law": f"{text}, with stresses in {unit}",
        "Status": "TYPED by the user. Its physics is checked, but egsc has seen no evidence for it.",
        "Domain": _spans(settings.domain),
        "Formula SHA-256": hashlib.sha256(text.encode()).hexdigest(),
    }
    reached = settings.domain.get("kappa", (0.0, math.inf))[1]
    return _verified(Law(formulas, dict(settings.domain), unit, "typed", reached, facts), settings)


def _verified(law: Law, settings: Settings) -> Law:
    """A law that was not selected as a property gets the proofs that such a selection would have made."""
    for keyword, formula in law.formulas.items():
        domain = _box(law.domain or {"kappa": (0.0, 1.0)})
        values = Program(formula, domain.names).values(np.hstack([domain.rim(16), domain.spread(64)]))
        scale = float(np.abs(np.nan_to_num(values, posinf=0.0, neginf=0.0)).max()) or 1.0
        wanted = conditions(
            with_defaults(schema.Constraints(), keyword, domain.names), domain, {}, scale, 1.0, keyword
        )
        wanted += stronger_when_confined(keyword, domain)
        for proof in prove(formula, formula, wanted, domain, scale):
            if proof.outcome == "violated":
                point = ", ".join(f"{name} = {value:.4g}" for name, value in proof.point.items())
                raise InputError(
                    f"A law of {keyword} must be one that {proof.constraint}, and this fails at {point}."
                )
            if proof.outcome == "undetermined":
                doubt = f"It could not be proved that the law {proof.constraint}."
                if not settings.provisional:
                    raise InputError(f"{doubt} To export it all the same, marked so, give --provisional.")
                law = replace(law, status="provisional").noting("Status", f"PROVISIONAL. {doubt}")
    return law
