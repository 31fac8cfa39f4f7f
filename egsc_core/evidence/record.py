"""The contents of `result.json`. Formulas are text in the input syntax; nothing is pickled."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from egsc_core.evidence.prover import Outcome, Proof

FORMAT_VERSION = 1


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings")


class Coefficient(Entry):
    name: str
    value: float
    sd: float
    on_bound: bool = False


class Law(Entry):
    formula: str  # with its coefficients by name
    coefficients: list[Coefficient]
    root: list[list[float]]  # R, where R Rᵀ is the coefficients' covariance
    weight: float = 1.0
    # What else was fitted with it, and the further rows of R.
    others: list[Coefficient] = []
    other_root: list[list[float]] = []


class Allowance(Entry):
    """See `Band`."""

    tested: list[list[float]]
    spacing: float
    least_size: float
    bias: float
    drift: float


class Gate(Entry):
    open: bool
    disagreement: float
    threshold: float
    bound: float | None = None  # on the law's error over the domain
    tolerance: float | None = None


class Forecast(Entry):
    """A test, with the law's value there and the 90% interval for one measurement."""

    settings: dict[str, float]
    predicted: float
    low: float
    high: float


class Measurement(Forecast):
    """A test that was run, with what was foreseen before it."""

    response: Any  # as `measure` gave it
    measured: float  # the value of the law that it implies
    surprising: bool
    drift_evidence: list[float]  # its log likelihood under each rate of drift


class GroupError(Entry):
    group: str
    count: int
    law: float
    baseline: float


class Withheld(Entry):
    """RMSE on observations that were withheld from the whole selection, search included."""

    law: float
    baseline: float
    declared: bool  # whether the user declared the groups
    groups: list[GroupError]


class Tried(Entry):
    formula: str
    operator: str
    expression: str
    source: str
    citation: str
    outcome: Literal["chosen", "lost", "rejected"]
    reason: str
    rmse: float
    score: float
    weight: float
    constrained: bool


class Observations(Entry):
    """The visible data, and what the law and the baseline predict of them."""

    observed: list[float]
    sd: list[float]
    law: list[float]
    baseline: list[float]
    points: list[list[float]]  # where the law was observed, a list per variable
    values: list[float]  # and its values there
    groups: dict[str, list[str]]


class Curve(Entry):
    measured: list[float]
    law: list[float]
    baseline: list[float]


class Test(Entry):
    name: str
    driven: str  # the one of `strains` that moves furthest
    strains: dict[str, list[float]]
    curves: dict[str, Curve]


class Material(Entry):
    model: str
    stress_unit: str
    strain_unit: str
    parameters: list[Coefficient]  # fitted with the law
    undetermined: list[str]
    plastic_strain_reached: float
    residual_observed: bool
    tests: list[Test]
    laws: dict[str, str] = {}  # of the other targets, with the coefficient TARGET.NAME as NAME


class Trial(Entry):
    """The best correction of one target, where only one was to be corrected."""

    target: str
    formula: str
    rmse: float
    behind: float  # the best target, in nats


class Offer(Entry):
    """A test that could be run: where it would observe the law, and what each leading rival expects of it."""

    settings: dict[str, float]
    cost: float
    points: list[list[float]]
    sd: list[float]
    shared: float = 0.0
    outcomes: list[dict[str, float]]


class Step(Entry):
    """An earlier result of a campaign, and how it foresaw the data that came next."""

    status: str
    formula: str
    hashes: dict[str, str]
    recommended: list[Forecast]
    added: list[str]
    error: float  # its RMSE on those
    expected: float  # its own withheld RMSE
    surprising: bool


class Locked(Entry):
    count: int
    law: float
    baseline: float
    threshold: float  # of adequacy: max(3 × noise, 3% of the locked responses' standard deviation)
    adequate: bool
    hash: str


class Settings(Entry):
    rule: str
    policy: str
    budget: int
    seed: int


class Record(Entry):
    def __repr__(self) -> str:
        return f"<Record, with {', '.join(type(self).model_fields)}>"

    format_version: int
    egsc_version: str
    status: Literal["accepted", "provisional", "rejected"]
    ambiguity: Literal["resolved", "unresolved"]
    proof: Outcome
    corrected: bool  # False where the law is the baseline
    formula: str
    verdict: str
    doubts: list[str]
    advice: str
    notes: list[str]
    target: str
    response: str
    domain: dict[str, tuple[float, float]]
    noise: float
    noise_method: str
    baseline: Law
    rivals: list[Law]  # the first is the law
    allowance: Allowance
    proofs: list[Proof]
    gate: Gate
    withheld: Withheld
    acquired: list[Measurement]
    next_tests: list[Forecast]
    candidates: list[Tried]  # the first is the chosen one
    observations: Observations
    settings: Settings
    problem: dict[str, Any]  # as declared
    hashes: dict[str, str]
    material: Material | None = None  # for a problem on material-point tests
    locked: Locked | None = None
    trials: list[Trial] = []
    offers: list[Offer] = []
    steps: list[Step] = []
