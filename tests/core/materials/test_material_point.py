"""The material point, against FLAC3D 7.0's recordings, closed forms and invariants."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

from benchmarks.speed.plain_loop import replay_in_numpy
from benchmarks.weakplane.paths import normal, path
from benchmarks.weakplane.recordings import compare
from benchmarks.weakplane.recovery import COHESION
from egsc_core import InputError
from egsc_core.materials import Loading, Material, direct_shear, replay, strain_path, triaxial

E, NU = 20_000, 0.25
ELASTIC = {"young": E, "poisson": NU}
ROCK = ELASTIC | {"cohesion": 10, "friction": 35, "dilation": 12, "tension": 2}
JOINT = {"joint-cohesion": 2, "joint-friction": 25, "joint-dilation": 8, "joint-tension": 0.5}
SQUARE = [[0, 3, 5], [3, 1, 4], [5, 4, 2]]


def flow(angle):
    return (1 + np.sin(np.radians(angle))) / (1 - np.sin(np.radians(angle)))


def deviator(cohesion, confinement, friction=35):
    return (flow(friction) - 1) * confinement + 2 * cohesion * np.sqrt(flow(friction))


def test_every_value_and_state_bit_recorded_from_flac3d():
    values = compare()
    assert len(values) == 507
    assert values[~values.agrees].empty


def test_a_plain_numpy_loop_gives_the_same_stresses():
    loading = path(6, [35, -10, 35])
    ours = replay(COHESION.truth.updated({"normal": normal(10)}), loading).stress[:, SQUARE]
    assert ours == pytest.approx(replay_in_numpy(loading.strains, 6, np.array(normal(10))), abs=1e-11)


def test_elastic_triaxial_follows_hookes_law():
    history = replay(Material("elastic", ELASTIC), triaxial([0.001, 0.002], 5))
    assert history["deviator"] == pytest.approx([20, 40])
    assert history["lateral_strain"] == pytest.approx([-NU * 0.001, -NU * 0.002])


@pytest.mark.parametrize("confinement", [0, 8])
def test_triaxial_compression_on_the_edge_of_the_yield_surface(confinement):
    history = replay(Material("strain-softening", ROCK), triaxial([0.01], confinement))
    strength, n_psi = deviator(10, confinement), flow(12)
    plastic = 0.01 - strength / E
    assert history.stress[0] == pytest.approx(
        [-confinement, -confinement, -confinement - strength, 0, 0, 0], abs=1e-7
    )
    assert history["lateral_strain"] == pytest.approx(-NU * strength / E - n_psi * plastic / 2)
    e1, e3 = -plastic, n_psi * plastic
    mean = (e1 + e3) / 3
    assert history["strain-shear-plastic"] == pytest.approx(
        np.sqrt(((e1 - mean) ** 2 + mean**2 + (e3 - mean) ** 2) / 2)
    )


def test_extension_true_triaxial_and_uniaxial_tension():
    rock, n_phi = Material("mohr-coulomb", ROCK), flow(35)
    assert replay(rock, triaxial([-0.01], 60))["axial_stress"] == pytest.approx(
        (60 - 20 * np.sqrt(n_phi)) / n_phi
    )
    history = replay(rock, triaxial([0.01], 5, intermediate=25))
    assert history.stress[0, :3] == pytest.approx([-5, -25, -5 - deviator(10, 5)])
    pulled = replay(rock, triaxial([-0.001]))
    assert (pulled["axial_stress"], pulled["strain-tension-plastic"]) == (
        pytest.approx(-2),
        pytest.approx(0.001 - 2 / E),
    )


@pytest.mark.parametrize("rows", [7, 400])
@pytest.mark.parametrize(
    "law", ["3 + 7*exp(-kappa/0.003)", "10 - 8*exp(-kappa/1e-4)", "2 + 8*exp(-kappa/5e-4)"]
)
def test_a_softening_curve_is_the_closed_form_however_it_is_sampled(law, rows):
    """The last law softens faster than the rock unloads, so that its stress drops."""
    rock = Material("strain-softening", ROCK | {"cohesion": law, "dilation": 0})
    strains = np.linspace(0.006, 0.02, rows)

    def stress(kappa):
        return deviator(eval(law, {"exp": np.exp, "kappa": kappa}), 5)

    expected = [stress(brentq(lambda k, e=e: k + stress(k) / E - e, 0, 0.03, xtol=1e-15)) for e in strains]
    assert replay(rock, triaxial(strains, 5))["deviator"] == pytest.approx(expected, rel=1e-7)


def test_halving_the_step_halves_the_error_where_dilation_changes():
    rock = Material("strain-softening", ROCK | {"dilation": "25*exp(-kappa/0.004)"})

    def volume(substeps):
        loading = Loading(**vars(triaxial([0.02], 5)) | {"substeps": substeps})
        return replay(rock, loading)["volumetric_strain"][0]

    coarse, middle, fine = (volume(n) for n in (200, 400, 800))
    assert (coarse - middle) / (middle - fine) == pytest.approx(2, abs=0.15)


def test_unloading_is_elastic_and_reloading_rejoins_the_curve():
    rock = Material("strain-softening", ROCK | {"cohesion": "3 + 7*exp(-kappa/0.003)"})
    cycled = replay(rock, triaxial([0.006, 0.005, 0.01], 5))
    assert cycled["deviator"][0] - cycled["deviator"][1] == pytest.approx(E * 0.001)
    assert cycled["state"].tolist() == [5, 4, 5]
    assert cycled["deviator"][2] == pytest.approx(replay(rock, triaxial([0.01], 5))["deviator"][0])


@pytest.mark.parametrize("direction", [0, 37, 90])
@pytest.mark.parametrize("dip", range(0, 91, 10))
def test_jaegers_curve(dip, direction):
    rock = Material("ubiquitous-joint", ROCK | JOINT | {"dip": dip, "dip-direction": direction})
    beta, mu = np.radians(dip), np.tan(np.radians(25))
    sliding = 2 * (2 + 5 * mu) / ((1 - mu / np.tan(beta)) * np.sin(2 * beta)) if 25 < dip < 90 else np.inf
    history = replay(rock, triaxial([0.01], 5))
    assert history["deviator"] == pytest.approx(min(sliding, deviator(10, 5)))
    assert history.stress[0, [0, 1, 3, 4, 5]] == pytest.approx([-5, -5, 0, 0, 0], abs=1e-7)


def test_direct_shear_gives_coulombs_strength_and_the_dilation_angle():
    history = replay(Material("ubiquitous-joint", ROCK | JOINT), direct_shear([0.004, 0.006], 6))
    assert history["shear_stress"] == pytest.approx([2 + 6 * np.tan(np.radians(25))] * 2)
    assert history["szz"] == pytest.approx([-6, -6])
    # FLAC3D's potential relates the opening to the tensor shear strain: half the engineering 0.002.
    assert -np.diff(history["normal_strain"]) / 0.001 == pytest.approx(np.tan(np.radians(8)))


def test_a_curved_envelope_acts_through_its_tangent():
    rock = Material("ubiquitous-joint", ROCK | {"joint-strength": "2*sqrt(1 + sn)"})
    history = replay(rock, direct_shear([0.004], 3))
    assert (history["shear_stress"], history["joint-cohesion"]) == (pytest.approx(4), pytest.approx(2.5))


def test_tension_returns_to_its_limit_the_apex_or_zero():
    def pulled(strain, **changes):
        return replay(Material("mohr-coulomb", ROCK | changes), strain_path([strain]))

    assert pulled([1e-3] * 3 + [0] * 3).stress[0, :3] == pytest.approx([2, 2, 2])
    assert pulled([1e-3] * 3 + [0] * 3, tension=99).stress[0, :3] == pytest.approx(
        [10 / np.tan(np.radians(35))] * 3
    )
    assert pulled([2e-4, 2e-4, -1e-4, 0, 0, 0]).stress[0, :2] == pytest.approx([2, 2])
    assert pulled([1e-3] * 3 + [0] * 3, **{"flag-brittle": True})["tension"] == 0


def test_a_joint_opens_at_its_own_limit():
    history = replay(Material("softening-ubiquitous", ROCK | JOINT), strain_path([[0, 0, 5e-5, 0, 0, 0]]))
    confined = E * (1 - NU) / ((1 + NU) * (1 - 2 * NU))
    assert (history["szz"], history["state"]) == (pytest.approx(0.5), 32)
    assert history["strain-tensile-plastic-joint"] == pytest.approx(5e-5 - 0.5 / confined)


def test_softened_cohesion_lowers_the_tensile_strength_for_good():
    table = [[0, 10], [0.001, 0.5], [0.002, 10]]
    history = replay(Material("strain-softening", ROCK | {"table-cohesion": table}), path(20, [300]))
    assert history["cohesion"][-1] == 10
    assert history["tension"][-1] == pytest.approx(history["cohesion"].min() / np.tan(np.radians(35)))


@pytest.mark.parametrize("heals", [False, True])
def test_damage_does_not_heal_when_the_point_is_confined_again(heals):
    law = "3 + 7*exp(-kappa/(0.001 + 0.001*max(s3, 0)))"
    sheared = np.outer(np.linspace(0, 0.006, 200), [0, 0, 0, 0, 0, 1])
    squeezed = sheared[-1] + np.outer(np.linspace(0, 0.001, 20), [-1, -1, -1, 0, 0, 0])
    rock = Material("strain-softening", ROCK | {"cohesion": law, "dilation": 0}, heals=heals)
    cohesion = replay(rock, strain_path(np.vstack([sheared, squeezed]), [-15, -15, -15, 0, 0, 0]))["cohesion"]
    assert cohesion[199] < 8
    assert (cohesion[-1] > cohesion[199] + 1e-9) == heals


SOFTENING = (
    ROCK | JOINT | {"cohesion": "3 + 7*exp(-kappa/0.003)", "table-joint-cohesion": [[0, 2], [0.002, 0.4]]}
)


def random_walk(seed):
    rng = np.random.default_rng(seed)
    drift = rng.normal(0, 1e-4, (4, 6)).repeat(25, axis=0)
    return (
        np.cumsum(drift + rng.normal(0, 2e-5, (100, 6)), axis=0),
        rng.normal(size=3),
        Rotation.random(rng=rng).as_matrix(),
    )


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_rotating_the_axes_changes_nothing(seed):
    strains, plane, rotation = random_walk(seed)

    def turned(tensors):
        return (rotation @ tensors[:, SQUARE] @ rotation.T)[:, [0, 1, 2, 0, 1, 0], [0, 1, 2, 1, 2, 2]]

    start = [-10, -10, -10, 0, 0, 0]
    first = replay(
        Material("softening-ubiquitous", SOFTENING | {"normal": plane}), strain_path(strains, start)
    )
    second = replay(
        Material("softening-ubiquitous", SOFTENING | {"normal": rotation @ plane}),
        strain_path(turned(strains), start),
    )
    assert second.stress == pytest.approx(turned(first.stress), abs=1e-6)
    assert second["strain-shear-plastic"] == pytest.approx(first["strain-shear-plastic"], abs=1e-10)


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_dissipation_and_plastic_strain_never_fall(seed):
    strains, plane, _ = random_walk(seed)
    history = replay(
        Material("softening-ubiquitous", SOFTENING | {"normal": plane}),
        strain_path(strains, [-10] * 3 + [0] * 3),
    )
    # FLAC3D's return to the apex sets all three stresses, and may raise two of them.
    at_apex = history["state"][1:].astype(int) & 3 == 3
    assert np.diff(history["dissipation"])[~at_apex].min() >= -1e-12
    for name in (
        "strain-shear-plastic",
        "strain-tension-plastic",
        "strain-shear-plastic-joint",
    ):
        assert np.diff(history[name]).min() >= -1e-12


@settings(max_examples=150)
@given(st.integers(0, 10**6))
def test_a_laboratory_test_holds_its_stresses_or_is_refused(seed):
    rng = np.random.default_rng(seed)
    friction, confinement = rng.uniform(10, 55), rng.choice([0, 1, 10.0])
    changes = {
        "friction": friction,
        "dilation": friction * rng.choice([0, 0.4, 1]),
        "tension": rng.choice([0.0, 2]),
    }
    rock = Material("softening-ubiquitous", SOFTENING | changes | {"normal": rng.normal(size=3)})
    strains = [0.01, 0.009, 0.02]
    loading = (triaxial(strains, confinement), direct_shear(strains, confinement + 1))[seed % 2]
    held = list(loading.held)
    try:
        stress = replay(rock, loading).stress
    except InputError:
        # Near zero confinement one pass of the update may cut off tension in its trial stress, and jump.
        assert confinement < 10
    else:
        assert np.abs(stress - loading.initial_stress)[:, held].max() <= 1e-3 * np.abs(stress).max()


@pytest.mark.parametrize(
    ("model", "changes", "message"),
    [
        ("mohr-colomb", {}, "Did you mean 'mohr-coulomb'"),
        ("mohr-coulomb", {"cohesoin": 1}, "Did you mean 'cohesion'"),
        ("mohr-coulomb", {"joint-friction": 20}, "belongs to ubiquitous-joint"),
        ("mohr-coulomb", {"cohesion": "10*exp(-kappa)"}, "counts no plastic strain"),
        ("mohr-coulomb", {"poisson": 0.5}, "poisson = 0.5 is impossible"),
        ("mohr-coulomb", {"cohesion": -1}, "cohesion = -1 is impossible"),
        ("mohr-coulomb", {"dilation": 40}, "dilation 40 exceeds friction 35"),
        ("mohr-coulomb", {"bulk": 1e4}, "give bulk and shear, or young and poisson"),
        ("ubiquitous-joint", {}, "needs joint-cohesion"),
        ("strain-softening", {"table-friction": [[0, 35], [0.01, 5]]}, "dilation 12 exceeds friction 5"),
        ("strain-softening", {"table-cohesion": [[0.01, 5], [0, 10]]}, "with the strain rising"),
        (
            "strain-softening",
            {"table-tension": [[0, 2]], "flag-brittle": True},
            "flag-brittle cannot be combined",
        ),
    ],
)
def test_an_impossible_material_is_refused(model, changes, message):
    with pytest.raises(InputError, match=message):
        replay(Material(model, ROCK | changes), triaxial([0.01]))


def test_a_stress_that_the_material_cannot_carry_is_refused():
    with pytest.raises(InputError, match="cannot carry the initial stress"):
        replay(Material("mohr-coulomb", ROCK), triaxial([0.01], 0, intermediate=90))
    with pytest.raises(InputError, match="cannot carry the stresses that this test holds"):
        replay(
            Material("strain-softening", ROCK | {"cohesion": "10*exp(-kappa/0.003)"}),
            triaxial([0.03], 0, intermediate=30),
        )
