"""The keys of a problem on material-point tests."""

from typing import Annotated, Any, Literal

from pydantic import Field

from egsc_core.materials.loadings import SUBSTEPS
from egsc_core.problem.schema import Baseline, Column, Common, Parameter, Positive, Section, Source
from egsc_core.units import StressUnit

TestKind = Literal[
    "triaxial", "uniaxial", "triaxial-extension", "true-triaxial", "direct-shear", "strain-path"
]


class Units(Section):
    stress: StressUnit
    strain: Literal["fraction", "%"] = "fraction"

    @property
    def per_fraction(self) -> float:
        return 100.0 if self.strain == "%" else 1.0


class MaterialSpec(Section):
    model: str
    properties: dict[str, Any] = {}
    parameters: dict[str, Parameter] = {}
    heals: bool = False
    calibration_length: Positive | None = None  # in metres: that to which the softening belongs


class Reading(Section):
    """A column of a test's file. Its values, less `zero`, are multiplied by `factor`, and are then in `unit`."""

    shorthand = "column"
    column: Column
    unit: str | None = None  # by default the file's own, or else that of [units]
    zero: float = 0.0
    factor: float = 1.0


class TestSpec(Source):
    kind: TestKind
    name: str | None = None
    columns: dict[str, Reading] = {}
    compression: Literal["positive", "negative"] = "positive"
    area_mm2: Positive | None = None  # for a column of force
    diameter_mm: Positive | None = None  # for one of lateral displacement; and of force, with no area
    length_mm: Positive | None = None  # for a column of displacement
    consolidation: Annotated[int, Field(ge=0)] = 0  # the readings before the shearing began
    seating: bool = True  # whether slack at the start is taken off the strain
    snap_back: Literal["refuse", "drop"] = "refuse"
    path: Annotated[
        list[float], Field(max_length=1000)
    ] = []  # in place of a file: the strains at which it turns
    confinement: float | None = None
    intermediate: float | None = None
    normal_stress: float | None = None
    initial_stress: tuple[float, float, float, float, float, float] | None = None
    pore_pressure: float = 0.0
    drained: bool = True
    properties: dict[str, Any] = {}
    attributes: dict[str, float] = {}
    noise: Positive | None = None
    substeps: Annotated[int, Field(ge=1, le=100_000)] = SUBSTEPS

    def label(self, number: int) -> str:
        return self.name or (self.file.stem if self.file else f"test {number}")


class Laboratory(Section):
    """Enough to replay: a material, and tests."""

    units: Units
    material: MaterialSpec
    tests: Annotated[list[TestSpec], Field(min_length=1, max_length=500)]


class TargetBaseline(Baseline):
    target: str


class ReplayData(Section):
    noise: Positive | None = None


class ReplaySpec(Laboratory, Common):
    baseline: TargetBaseline
    also: dict[str, Baseline] = {}  # further targets
    data: ReplayData = ReplayData()
