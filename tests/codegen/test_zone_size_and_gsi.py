import numpy as np
import pytest

from benchmarks.localisation.layer import LENGTH, post_peak_energy
from codegen import export, hoek_brown
from egsc_core import InputError, Result, load_result
from flac_bridge import Refusal, check
from tests.support import STATED, STORED, standin

LAW = STATED | {
    "property": "cohesion",
    "law_unit": "MPa",
    "domain": ["kappa=0:0.03"],
    "calibration_length": 0.5,
}
PEAKED = "min(6 + 2000*kappa, 2 + 6*exp(-(kappa - 0.001)/0.005))"
MODEL = """
model large-strain off
zone create brick size 60 {thick} 2 ratio 1.06 1 1 point 1 (30,0,0) point 2 (0,2,0) point 3 (0,0,1)
zone cmodel assign strain-softening
zone property young 3e10 poisson 0.25 cohesion 1e6 friction 30 tension 1e9
zone initialize stress xx -2e7 yy -2e7 zz -2e7
zone gridpoint fix velocity
"""


@pytest.mark.parametrize("thick", [1, 3])
@pytest.mark.parametrize("more", ["", "*(1 + 0*s3 + 1e-9*s3)"])
def test_each_zone_of_a_graded_mesh_follows_its_own_scaling(tmp_path, thick, more):
    export(None, tmp_path, **LAW | {"formula": PEAKED + more, "domain": ["kappa=0:0.03", "s3=0:50"]})
    shear = "zone gridpoint initialize velocity-x 0 gradient (0,0,1e-4)\nmodel cycle 120"
    session = standin(MODEL.format(thick=thick) + f"call 'law.dat'\ncall 'law.dat'\n{shear}", tmp_path)
    zones = session.it.zonearray
    sizes = np.sqrt(zones.volume() / 2) if thick == 1 else np.cbrt(zones.volume())
    kappa, cohesion = zones.prop_scalar("strain-shear-plastic"), zones.prop_scalar("cohesion") / 1e6
    felt = -0.005 * np.log((cohesion - 2) / 6)  # beyond the peak at 0.001
    np.testing.assert_allclose(felt, (kappa - 0.001) * sizes / 0.5, rtol=0.02, atol=3e-5)
    assert len(session.model.tables.contents) <= 55
    assert check(tmp_path).passed


def test_a_zone_that_would_snap_back_is_refused_with_the_size_that_would_do(tmp_path):
    export(None, tmp_path, **LAW | {"formula": "max(8 - 3000*kappa, 2)", "calibration_length": 0.1})
    session = standin(MODEL.format(thick=1), tmp_path)
    with pytest.raises(
        Refusal, match=f"largest size that would do is {0.1 * 3e4 / (2 * 3**0.5 * 3000):.4f}"[:-1]
    ):
        session.command("call 'law.dat'")
    assert not session.model.tables.contents


def test_nothing_is_scaled_twice(tmp_path):
    export(None, tmp_path, **LAW, formula=PEAKED)
    with pytest.raises(Refusal, match="scaled twice"):
        standin(MODEL.format(thick=1) + "zone property length-calibration 0.5\ncall 'law.dat'", tmp_path)


def test_a_problem_may_record_its_length(tmp_path):
    result = load_result(STORED / "softening")
    with pytest.raises(InputError, match="no \\[material\\] calibration_length"):
        export(result, tmp_path, **STATED | {"calibration_length": "recorded"})
    declared = result.record.problem | {
        "material": result.record.problem["material"] | {"calibration_length": 0.1}
    }
    made = export(
        Result(result.record.model_copy(update={"problem": declared})),
        tmp_path,
        **STATED | {"calibration_length": "recorded"},
    )
    assert made.facts["Calibration length"].startswith("0.1 m")
    assert check(tmp_path).passed


def test_the_energy_of_a_band_is_freed_from_the_mesh(tmp_path):
    scaled, unscaled = (
        [post_peak_energy(tmp_path, zones, length) for zones in (4, 8, 16)] for length in (LENGTH, "none")
    )
    assert max(scaled) < 1.1 * min(scaled)
    assert max(unscaled) > 3 * min(unscaled)


def test_a_stated_mi_gives_the_published_values_for_it():
    cohesion, friction = 50 / (2 * 3**0.5), 30
    found = hoek_brown.factors(cohesion, friction, 45, 0, 1.35, mi=10)[0]
    angle = np.degrees(np.arctan(found["friction"] * np.tan(np.radians(friction))))
    assert (found["cohesion"] * cohesion, angle) == pytest.approx((0.58, 47.16), abs=0.05)


def test_hoek_browns_own_example():
    """Hoek, Carranza-Torres and Corkum (2002): σci = 50 MPa, mi = 10, GSI = 45, in a tunnel at 100 m."""
    mb, s, a = hoek_brown.constants(10, 45, 0)
    mass = 50 * (mb + 4 * s - a * (mb - 8 * s)) * (mb / 4 + s) ** (a - 1) / (2 * (1 + a) * (2 + a))
    confinement = 0.47 * mass * (mass / 2.7) ** -0.94
    assert hoek_brown.equivalent(50, 10, 45, 0, confinement) == pytest.approx((0.58, 47.16), abs=0.01)
    assert hoek_brown.intact(*hoek_brown.equivalent(50, 10, 100, 0, 8), 8) == pytest.approx((50, 10))


@pytest.mark.parametrize("gsi", [100, 50])
def test_gsi_reduces_strength_and_stiffness_and_says_that_it_assumes(tmp_path, gsi):
    result = load_result(STORED / "softening")
    made = export(result, tmp_path, **STATED | {"material": f"gsi={gsi},disturbance=0"}, confinement=10e6)
    zone = standin(MODEL.format(thick=1).replace("-2e7", "-5e6") + "call 'law.dat'", tmp_path).it.zone.find(1)
    intact = hoek_brown.intact(result.law(kappa=0, s3=5), result.parameters["friction"], 10)
    assert (zone.prop("cohesion") / 1e6, zone.prop("friction")) == pytest.approx(
        hoek_brown.equivalent(*intact, gsi, 0, 10)
    )
    assert zone.prop("young") / 1e6 / result.parameters["young"] == pytest.approx(
        0.307 if gsi == 50 else 0.994, abs=1e-3
    )
    assert "ASSUMPTION" in made.facts["Material"]
    assert check(tmp_path).passed
    with pytest.raises(InputError, match="needs --confinement"):
        export(result, tmp_path, **STATED | {"material": f"gsi={gsi},disturbance=0"})


def test_a_zones_own_table_is_not_left_unscaled(tmp_path):
    export(None, tmp_path, **LAW, formula=PEAKED)
    own = "table 'mine' add (0,20) (0.002,35)\nzone property table-friction 'mine'\n"
    with pytest.raises(Refusal, match="would not be scaled"):
        standin(MODEL.format(thick=1) + own + "call 'law.dat'", tmp_path)


def test_a_rock_mass_is_never_stronger_than_the_specimen(tmp_path):
    result = load_result(STORED / "softening")
    export(result, tmp_path, **STATED | {"material": "gsi=70,disturbance=0,mi=25"}, confinement=8e6)
    shear = "zone gridpoint initialize velocity-x 0 gradient (0,0,1e-3)\nmodel cycle 200"
    zone = standin(MODEL.format(thick=1) + f"call 'law.dat'\n{shear}", tmp_path).it.zone.find(1)
    assert zone.prop("friction") < result.parameters["friction"] + 5
    assert check(tmp_path).passed
    for material, confinement, cause in (
        ("gsi=100,disturbance=0,mi=25", 8e6, "stronger"),
        ("gsi=60,disturbance=0", 8, "in Pa"),
    ):
        with pytest.raises(InputError, match=cause):
            export(result, tmp_path, **STATED | {"material": material}, confinement=confinement)


def test_a_law_of_friction_is_scaled_from_its_own_peak(tmp_path):
    law = LAW | {"property": "friction", "formula": "min(25 + 7500*kappa, max(55 - 7500*kappa, 25))"}
    with pytest.raises(InputError, match="give s3 a domain too"):
        export(None, tmp_path, **law)
    made = export(None, tmp_path, **law | {"domain": "kappa=0:0.02,s3=0:20"}, properties={"cohesion": 0})
    assert "plastic strain of 0.002," in made.facts["Calibration length"]


def test_a_stated_friction_counts_towards_snap_back(tmp_path):
    law = LAW | {"formula": "max(10 - 1000*kappa, 2)", "calibration_length": 0.1}
    export(None, tmp_path, **law, properties={"friction": 55})
    model = "zone create brick size 1 1 1\nzone cmodel assign strain-softening\nzone property young 2e10 poisson 0.25"
    with pytest.raises(Refusal, match=r"0\.315"):
        standin(f"{model}\ncall 'law.dat'", tmp_path)


def test_a_confinement_in_the_wrong_unit_is_refused(tmp_path):
    stated = STATED | {"unit": "MPa", "material": "gsi=60,disturbance=0,mi=10"}
    with pytest.raises(InputError, match="far above this rock's strength"):
        export(load_result(STORED / "softening"), tmp_path, **stated, confinement=8e6)
