"""The keys of a problem file, and the messages for those that are wrong."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from egsc_core.errors import InputError, suggest
from egsc_core.files import read_text

MAX_VARIABLES = 8
MAX_BUDGET = 100
OPTIONS = "The options"  # as a source, whose keys are then named as on the command line

Positive = Annotated[float, Field(gt=0)]
Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Labels = Annotated[
    list[str | float], BeforeValidator(lambda value: value if isinstance(value, list | dict) else [value])
]
Column = str | Annotated[int, Field(ge=1, strict=True)]  # a name, or a position
Operator = Literal["add", "multiply", "replace"]
Policy = Literal["variance", "disagreement", "space-filling", "information"]
RuleName = Literal["evidence", "paper"]
SourceName = Literal["systematic", "operon", "softening-forms", "templates", "pysr", "language-model"]
Kind = Literal[
    "plastic-strain", "confinement", "normal-stress", "deviator", "orientation", "time", "porosity"
]


def as_pairs(value: Any) -> Any:
    """NAME=VALUE, several with commas between them, or a list of such, as a dictionary."""
    if not isinstance(value, str | list):
        return value
    items = value.split(",") if isinstance(value, str) else value
    if wrong := [item for item in items if not isinstance(item, str) or "=" not in item]:
        raise ValueError(f"expected NAME=VALUE, but found {wrong[0]!r}.")
    return {name.strip(): given.strip() for name, _, given in (item.partition("=") for item in items)}


def _ranges(value: Any) -> Any:
    pairs = as_pairs(value)
    if not isinstance(pairs, dict):
        return pairs
    return {name: ends.split(":") if isinstance(ends, str) else ends for name, ends in pairs.items()}


Ranges = Annotated[dict[str, tuple[float, float]], BeforeValidator(_ranges)]  # also as NAME=LOW:HIGH


def _beside_problem(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a file's name cannot hold a null character.")
    return Path(info.context or "") / path


# Relative to the problem file. A result records only the name, and so is the same in any folder.
File = Annotated[
    Path, AfterValidator(_beside_problem), PlainSerializer(lambda path: path.name, when_used="json")
]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    shorthand: ClassVar[str] = ""  # the key that a bare value stands for

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return {cls.shorthand: value} if cls.shorthand and not isinstance(value, cls) else value
        for key in value:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(str(key), cls.model_fields)}")
        return value


class Split(Section):
    column: str
    validation: str | float = "validation"


class Output(Section):
    formula: str
    noise: Positive


class Source(Section):
    """Where the rows are."""

    file: File | None = None
    sheet: str | None = None
    lines: tuple[int, int] | None = None  # the first and the last that hold data
    keep: dict[str, Labels | dict[Literal["min", "max"], float]] = {}


class Data(Source):
    response: str
    column: Column | None = None  # of the response, if that is not its name
    group: Annotated[
        list[Column], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
    ] = []
    bands: list[float] = []  # the values at which the first group's column is cut into groups
    noise: Positive | str | None = None
    weights: str | None = None
    split: Split | None = None
    locked: File | None = None
    outputs: dict[str, Output] = {}  # by column: what was measured, where the response itself was not


class Variable(Section):
    shorthand = "domain"
    column: Column | None = None
    domain: tuple[float, float]
    angle: Literal["degrees", "radians"] | None = None
    kind: Kind | None = None

    @model_validator(mode="after")
    def _ordered(self) -> "Variable":
        if not self.domain[0] < self.domain[1]:
            raise ValueError(f"the domain {list(self.domain)} must run from a lower to a higher value.")
        if self.kind == "orientation" and not self.angle:
            raise ValueError('an orientation needs angle = "degrees" or "radians".')
        return self


class Parameter(Section):
    shorthand = "start"
    start: float
    min: float | None = None
    max: float | None = None

    def bounds(self, name: str, place: str, low: float, high: float) -> tuple[float, float]:
        """Its own bounds within `low` to `high`. Raises unless they hold its start."""
        low = low if self.min is None else max(low, self.min)
        high = high if self.max is None else min(high, self.max)
        if not (low <= self.start <= high and low < high):
            raise InputError(f"{place}: {name} starts at {self.start:g}, not within {low:g} to {high:g}.")
        return low, high


class Baseline(Section):
    shorthand = "formula"
    formula: str | None = None
    column: str | None = None
    domain: tuple[float, float] | None = None  # of that column
    parameters: dict[str, Parameter] = {}
    fixed: dict[str, float] = {}
    parts: Names = []

    @model_validator(mode="after")
    def _one_kind(self) -> "Baseline":
        if (self.formula is None) == (self.column is None):
            raise ValueError("give either a formula or a column of predictions.")
        if self.column is not None and (self.parameters or self.parts):
            raise ValueError("a column of predictions has no parameters or parts.")
        return self


class Candidate(Section):
    formula: str
    operator: Operator = "add"
    part: str | None = None
    parameters: dict[str, Parameter] = {}


class Value(Section):
    at: Annotated[dict[str, float | str], Field(min_length=1)]
    equals: float | str


class Constraints(Section):
    where: Names = []
    min: float | str | None = None
    max: float | str | None = None
    max_correction: Positive | None = None
    max_relative_correction: Positive | None = None
    increasing: Names = []
    decreasing: Names = []
    convex: Names = []
    concave: Names = []
    saturates: Names = []
    one_peak: Names | None = None
    symmetric: dict[str, float] = {}
    periodic: dict[str, Positive] = {}
    values: list[Value] = []
    positive: Names = []
    negative: Names = []


class MeasuringJob(Section):
    job: File
    quantity: str


class Acquisition(Section):
    pool: File | None = None
    budget: Annotated[int, Field(ge=0, le=MAX_BUDGET)] = 3
    policy: Policy | None = None
    gate: Annotated[float, Field(ge=0)] | None = None
    measure: MeasuringJob | None = None  # for the command, which hands it to `select` as a function
    limits: Ranges = {}  # what the laboratory can do, by the name of a test's setting


class PySR(Section):
    python: Names = []  # the interpreter that has PySR, or a command that starts it; by default this one
    iterations: Annotated[int, Field(ge=1)] = 80
    timeout: Positive = 900


class HallOfFame(Section):
    file: File
    fits: Literal["residual", "response"]


class LanguageModel(Section):
    url: Annotated[str, Field(pattern=r"^https?://[^@?\s]+$")]  # no credentials: the problem is stored
    model: str
    key_variable: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    replies: Annotated[File, Field(validate_default=True)] = Path("language_model_replies.json")
    timeout: Positive = 120


class Search(Section):
    rule: RuleName = "evidence"
    sources: list[SourceName] | None = None
    operators: Annotated[list[Operator], Field(min_length=1)] = ["add", "multiply", "replace"]
    tolerance: Positive | None = None
    targets: Literal["one", "all"] = (
        "all"  # of several: whether only the one that is most at fault is corrected
    )
    pysr: PySR | None = None
    hall_of_fame: HallOfFame | None = None
    language_model: LanguageModel | None = None

    @model_validator(mode="after")
    def _configured(self) -> "Search":
        if "language-model" in (self.sources or ()) and not self.language_model:
            raise ValueError(
                "the source 'language-model' needs [search.language_model], with a url and a model."
            )
        return self


class Common(Section):
    """What every kind of problem declares."""

    variables: Annotated[dict[str, Variable], Field(min_length=1, max_length=MAX_VARIABLES)]
    baseline: Baseline
    constraints: Constraints = Constraints()
    acquisition: Acquisition = Acquisition()
    search: Search = Search()
    candidates: Annotated[list[Candidate], Field(max_length=200)] = []


class TableSpec(Common):
    data: Data


S = TypeVar("S", bound=BaseModel)


def read_toml(path: Path, text: str | None = None) -> dict[str, Any]:
    text = "\n".join((read_text(path) if text is None else text).replace("\u00a0", " ").splitlines())
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        number = str(error).rpartition("line ")[2].partition(",")[0]
        line = text.split("\n")[int(number) - 1].strip() if number.isdigit() else ""
        advice = " Write a Windows path with / or in 'single quotes'." if "\\" in line else ""
        raise InputError(
            f"{path}: this is not valid TOML: {error}{line and f': {line!r}'}.{advice}"
        ) from None
    except RecursionError:
        raise InputError(f"{path}: its lists or tables are nested too deeply.") from None


def validate(schema: type[S], content: Any, source: str, folder: Path | None = None) -> S:
    """Check `content`, and turn the first fault into one message."""
    try:
        return schema.model_validate(content, context=folder)
    except ValidationError as error:
        fault = error.errors()[0]
    keys = [str(key + 1) if isinstance(key, int) else key for key in fault["loc"]]
    keys = [key for key in keys if key not in ("float", "str", "int", "constrained-float") and "[" not in key]
    place = f"[{keys[0]}] {'.'.join(keys[1:])}".strip() if keys else ""
    if fault["type"] == "missing":
        cause = "this is required, and missing."
    elif fault["type"] == "string_pattern_mismatch":  # the text may be a secret, so it is not quoted
        cause = "a url is a plain http(s) address; key_variable is the NAME of an environment variable."
    elif fault["type"] == "value_error":
        cause = fault["msg"].removeprefix("Value error, ")
    else:
        cause = f"found {repr(fault['input'])[:120]}. {fault['msg'].partition(' or instance of')[0]}."
    if source == OPTIONS and keys:
        raise InputError(f"--{keys[0].replace('_', '-')}: {cause}")
    raise InputError(f"{source}{place and ', '}{place}: {cause}")
