"""Runs an egsc job from inside FLAC3D, or inside the stand-in.

A copy of this file is in each job folder. FLAC3D 7 has Python 3.6 and NumPy 1.13, and it needs nothing else.
"""

import json
import os
from typing import Any, Dict, List, Optional, Sequence

import itasca as it
import numpy as np

HERE = os.path.dirname(os.path.abspath(globals().get("__file__", "egsc_runner.py")))
STRAINS = (
    ("strain-shear-plastic",),
    ("strain-tension-plastic", "strain-tensile-plastic"),
    ("strain-shear-plastic-joint",),
    ("strain-tensile-plastic-joint",),
)
# `zone relax` scales a zone's stress and its stiffness together, so a stiff core takes up again much of the load that
# it was to shed. With next to no stiffness, the share of the load that is left is the factor itself.
SOFTEN = """
fish define egsc_soften
    loop foreach local z_ zone.list
        if zone.isgroup(z_, '{mark}', 'egsc') then
            zone.prop(z_, 'bulk') = 0.001 * zone.prop(z_, 'bulk')
            zone.prop(z_, 'shear') = 0.001 * zone.prop(z_, 'shear')
        endif
    endloop
end
[egsc_soften]
"""
# Rock that is unloaded faster than it can follow overshoots, and yields too much. So a first small share is shed to
# see how many cycles the model takes to settle, and the whole load is spread over a multiple of those.
PROBE, SETTLINGS, LEAST_STEPS = 0.05, 3, 1000
# Softened zones that move so many times as far as the rock are carrying a load of their own.
LOADED = 30
Record = Dict[str, Any]


class NotConverged(Exception):
    pass


class JobError(Exception):
    pass


class Run:
    def __init__(self) -> None:
        with open(os.path.join(HERE, "job.json")) as stream:
            self.plan = json.load(stream)
        self.limits = self.plan["solve"]
        self.solver = "standin" if it.fish.has("egsc_standin") and it.fish.get("egsc_standin") else "flac3d"
        os.makedirs(os.path.join(HERE, self.solver), exist_ok=True)
        self.place, self.marks, self.deadline = "[model]", 0, 0
        # The share that is left of the load being shed, and the servo's steps for all of it.
        self.left, self.steps = 1.0, 200
        self.notices: List[str] = []
        self.thinness = 1.0

    def path(self, name: str) -> str:
        return os.path.join(HERE, self.solver, name)

    def record(self, key: str) -> Optional[Record]:
        if not os.path.exists(self.path(key + ".json")):
            return None
        with open(self.path(key + ".json")) as stream:
            return json.load(stream)

    def is_saved(self, key: str) -> bool:
        return self.record(key) is not None and os.path.exists(self.path(key + ".sav"))

    def is_done(self, key: str) -> bool:
        record = self.record(key)
        if record is None:
            return False
        return (
            os.path.exists(self.path(key + ".npz"))
            if record["converged"]
            else record["limit"] >= self.limits["cycles"]
        )

    def keep(self, key: str, record: Record) -> None:
        """Written last and whole, so that a record means that its state is complete."""
        draft = self.path(f"{key}.{os.getpid()}")
        with open(draft, "w") as stream:
            json.dump(record, stream)
        os.replace(draft, self.path(key + ".json"))

    def mark(self, clause: str) -> Any:
        """The live zones in a range. They are also put in the group `self.marked`, in a slot of our own."""
        self.marks += 1
        self.marked = f"egsc_{self.marks}"
        it.command("zone group 'none' slot 'egsc'")
        it.command(f"zone group '{self.marked}' slot 'egsc' range {clause} cmodel 'null' not")
        return it.zonearray.in_group(self.marked, "egsc").astype(bool)

    def start(self) -> None:
        """Load the user's model, and check the job against it."""
        key = self.plan["start"]
        if not self.is_saved(key):
            it.command("model new")
            it.command(self.plan["load"])
            it.command(f"model save '{self.solver}/{key}.sav'")
            self.keep(key, {})
        else:
            self.restore(key)
        left = self.mark("")
        if not left.any():
            raise JobError(
                "it has no zone with a model. After a grid, give the commands that set the model up."
            )
        for name, point in self.plan["monitor"].items():
            self.place = f"[monitor] {name}"
            check_monitor(np.array(point), left)
        for number, stage in enumerate(self.plan["stages"], 1):
            self.place, before = f"[[stages]] {number}", left.copy()
            for group, clause in stage["groups"].items():
                chosen = self.mark(clause) & before
                if not chosen.any():
                    raise JobError(
                        f"the group {group!r} has no zone at the start, or none that is still there."
                    )
                left &= ~chosen
            if not left.any():
                raise JobError("it would remove every zone.")
        for law in self.plan["laws"]:
            self.place = f"[laws.{law['name']}]"
            if self.record(law["keys"][0]) is None and law["calls"]:
                self.apply(law)

    def restore(self, key: str) -> None:
        it.command(f"model restore '{self.solver}/{key}.sav'")

    def apply(self, law: Record) -> None:
        self.restore(self.plan["start"])
        self.notices = []
        for name in law["calls"]:
            it.command(f"program call '{name}'")
            self.notices.append(str(it.fish.get("egsc_notice")).strip() if it.fish.has("egsc_notice") else "")

    def follow(self, law: Record) -> None:
        """Stage 0 is the model before any excavation."""
        keys = law["keys"]
        first = next((number for number, key in enumerate(keys) if not self.is_done(key)), None)
        if first is None or (first and not (self.record(keys[first - 1]) or {})["converged"]):
            return
        while first and not self.is_saved(keys[first - 1]):  # saves may have been deleted
            first -= 1
        for number in range(first, len(keys)):
            self.place = f"[laws.{law['name']}], " + (
                f"[[stages]] {number}" if number else "before excavation"
            )
            if number == 0:
                self.apply(law)
            elif number == first:
                self.restore(keys[number - 1])
            record = self.advance(law, number)
            self.keep(keys[number], record)
            outcome = (
                f"converged after {record['cycles']}"
                if record["converged"]
                else f"NOT CONVERGED within {record['limit']}"
            )
            it.command(f"[io.out('egsc: {law['name']}, stage {number}: {outcome} cycles')]")
            if not record["converged"]:
                return

    def advance(self, law: Record, number: int) -> Record:
        first, key = it.cycle(), law["keys"][number]
        self.deadline, self.thinness = first + self.limits["cycles"], thinness()
        try:
            if number:
                self.excavate(self.plan["stages"][number - 1], law)
            else:
                self.solve()
                it.command("zone gridpoint initialize displacement (0,0,0)")
            converged = True
        except NotConverged:
            converged = False
        record = {
            "converged": converged,
            "cycles": it.cycle() - first,
            "limit": self.limits["cycles"],
            "ratio_average": it.zone.mech_ratio_avg(),
            "ratio_local": it.zone.mech_ratio_local(),
            "support_elements": support_elements(),
            "notices": [] if number else self.notices,
        }
        if converged:
            with open(self.path(key + ".npz"), "wb") as stream:
                np.savez(stream, **dict(fields(), **({} if number else self.geometry(law))))
            it.command(f"model save '{self.solver}/{key}.sav'")
        return record

    def geometry(self, law: Record) -> Record:
        return {
            "ids": it.zonearray.ids(),
            "corners": it.zonearray.gridpoints(),
            "volumes": it.zonearray.volume(),
            "positions": it.gridpointarray.pos(),
            "normals": np.array([it.zonearray.prop_scalar("normal-" + axis) for axis in "xyz"]).T,
            "parts": np.array([self.mark(clause) for clause in law["ranges"]], dtype=bool),
        }

    def excavate(self, stage: Record, law: Record) -> None:
        count, gradual = it.zone.count(), bool(stage["range"]) and self.limits["removal"] == "gradual"
        if gradual:
            removed, self.left, self.steps = self.mark(stage["range"]), 1.0, 200
            it.command(SOFTEN.format(mark=self.marked))
            options = (
                f"name '{self.marked}' servo-bound {min(10 * self.limits['ratio'] / self.thinness, 0.5)!r}"
            )
            it.command(f"zone relax excavate {options} range group '{self.marked}' slot 'egsc'")
            self.shed(1.0 - (stage["release"] or 0.0), removed)
            soft = it.zonearray.prop_scalar("bulk")[removed]
        elif stage["range"]:
            it.command(f"zone cmodel assign null range {stage['range']}")
            for name in law["callbacks"]:  # so that they let go of these zones before any backfill
                it.command(f"[{name}_update]")
        self.install(stage["support"], stage["creates"])
        if gradual:
            if stage["support"] and not np.array_equal(soft, it.zonearray.prop_scalar("bulk")[removed]):
                raise JobError("its support changes zones that are being removed. Do that in its commands.")
            self.shed(0.0, removed)
            while (it.zonearray.live_mechanical().astype(bool) & removed).any():
                self.solve(1)
        if stage["commands"]:
            it.command(stage["commands"])
        if it.zone.count() != count:
            raise JobError("its commands change the grid. Take zones out with remove, or make them null.")
        self.solve()

    def shed(self, left: float, removed: Any) -> None:
        """Until this share of the load is left."""
        while self.left > left:
            probing, first, before = self.left == 1.0, it.cycle(), it.gridpointarray.disp()
            goal = max(left, 1.0 - PROBE) if probing else left
            it.command(
                f"zone relax modify '{self.marked}' minimum {goal!r} servo-increment {1.0 / self.steps!r}"
            )
            self.solve(int((self.left - goal) * self.steps) + 1)
            self.left = goal
            if probing:
                self.steps = max(LEAST_STEPS, SETTLINGS * (it.cycle() - first))
                check_unloaded(removed, np.abs(it.gridpointarray.disp() - before).max(axis=1))

    def install(self, support: str, creates: bool) -> None:
        if support:
            before = support_elements()
            it.command(support)
            if creates and support_elements() == before:
                raise JobError(
                    "its support created no element. Check the range. In a gradual removal the zones are still "
                    "there, so by-zone-face needs the keyword internal."
                )

    def solve(self, least: int = 0) -> None:
        """Until both ratios are met at once. Reaching a limit of cycles is no error to FLAC3D, but it is here."""
        ratio, local = self.limits["ratio"] / self.thinness, self.limits["local"] / self.thinness
        goal = f"ratio-average {ratio!r}"
        if least > self.deadline - it.cycle():
            raise NotConverged
        if least:
            it.command(f"model cycle {least}")
        while it.cycle() < self.deadline:
            it.command(f"model solve {goal} cycles {self.deadline - it.cycle()}")
            if not it.zone.mech_ratio_avg() <= ratio:
                goal = f"ratio-average {ratio!r}"
            elif local and not it.zone.mech_ratio_local() <= local:
                goal = f"ratio-local {local!r}"
            else:
                return
        raise NotConverged


def support_elements() -> int:
    it.command("[global egsc_elements = struct.num]")
    return int(it.fish.get("egsc_elements"))


def fields() -> Record:
    zones = it.zonearray
    return {
        "live": zones.live_mechanical().astype(bool),
        "state": zones.state(True),
        "stress": zones.stress_flat(),
        "pore_pressure": zones.pp(),
        "kappa": np.array([sum(zones.prop_scalar(name) for name in names) for names in STRAINS]).T,
        "displacement": it.gridpointarray.disp(),
    }


def thinness() -> float:
    """In a slab that is thin for its zones, the forces across it swell every force ratio's denominator by about this."""
    for values in it.gridpointarray.pos().T:
        thickness = values.max() - values.min()
        if (np.minimum(values - values.min(), values.max() - values) <= 1e-6 * thickness).all():
            return max(float(np.median(np.sqrt(it.zonearray.volume() / thickness)) / (5 * thickness)), 1.0)
    return 1.0


def check_unloaded(removed: Any, moved: Any) -> None:
    """`zone relax` does not shed a traction, which softened zones would hang on the wall."""
    corners, live = it.zonearray.gridpoints(), it.zonearray.live_mechanical().astype(bool)
    inner, outer = (moved[each[each >= 0]].max() for each in (corners[removed], corners[live & ~removed]))
    if inner > LOADED * outer > 0:
        raise JobError(
            "a load is applied to the zones that it removes, and gradual removal cannot shed that. "
            'Take the load off in the commands of an earlier stage, or set removal = "instant".'
        )


def check_monitor(point: Any, live: Any) -> None:
    """It must be a gridpoint, to within 5% of the distance from there to the next."""
    corners = it.zonearray.gridpoints()[live]
    positions = it.gridpointarray.pos()[np.unique(corners[corners >= 0])]
    nearest = positions[np.argmin(((positions - point) ** 2).sum(axis=1))]
    spacings = np.sqrt(((positions - nearest) ** 2).sum(axis=1))
    if np.sqrt(((nearest - point) ** 2).sum()) > 0.05 * spacings[spacings > 0].min():
        shown = ", ".join(f"{value:.6g}" for value in np.round(nearest, 9) + 0.0)
        raise JobError(f"there is no gridpoint at {point.tolist()}. The nearest is at [{shown}].")


def egsc_run(laws: Optional[Sequence[int]] = None, start: bool = True) -> None:
    """All the job's laws, or these. How it ended is kept as a record, since FLAC3D's exit code does not say."""
    it.command("python-reset-state false")
    run = Run()
    chosen: List[int] = list(range(len(run.plan["laws"])) if laws is None else laws)
    ending, error = "end" + "".join(f"_{number}" for number in laws or ()), None
    try:
        if start:
            run.start()
        for number in chosen:
            run.follow(run.plan["laws"][number])
    except (JobError, ValueError, RuntimeError, OSError) as fault:
        error = f"{run.place}: {fault}"
    run.keep(ending, {"error": error})
    it.fish.set("egsc_message", f"egsc: {error or 'done'}")
    if laws is None:
        it.command("[io.out(egsc_message)]")
