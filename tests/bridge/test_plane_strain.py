import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.holes.closed_forms import kirsch, lined, salencon
from egsc_core.materials import Material, stress_update
from flac_bridge import Refusal
from tests.support import standin

BLOCK = """
model large-strain off
zone create brick size 4 1 10 point 1 (4,0,0) point 2 (0,2,0) point 3 (0,0,20)
zone cmodel assign mohr-coulomb
zone property bulk 5e8 shear 3e8 cohesion 1e6 friction 30 tension 1e6 density 2000
zone gridpoint fix velocity-y
zone gridpoint fix velocity-z range position-z 0
"""
WALLS = "zone face apply velocity-normal 0 range union position-x 0 position-x 4\n"


@pytest.mark.parametrize(("hole", "limit"), [(kirsch, 0.005), (salencon, 0.015), (lined, 0.003)])
def test_holes_approach_their_closed_forms(hole, limit):
    coarse, middle, fine = (hole(sectors) for sectors in (12, 24, 48))
    for error in ("displacement", "stress"):
        assert fine[error] < min(limit, middle[error] / 2, coarse[error] / 6)


def test_a_column_settles_under_its_weight():
    it = standin(f"{BLOCK}{WALLS}model gravity 10\nmodel solve ratio-local 1e-7").it
    assert it.gridpoint.near((0, 0, 20)).disp().z() == pytest.approx(-2e4 * 20**2 / (2 * 9e8), rel=0.005)
    np.testing.assert_allclose(
        it.zonearray.stress_flat()[:, 2], -2e4 * (20 - it.zonearray.pos()[:, 2]), rtol=0.02
    )
    assert it.gridpointarray.force_unbal()[:, 2].sum() == pytest.approx(-2e4 * 160)


def test_initial_stresses_start_near_equilibrium():
    start = "model gravity 10\nzone initialize-stresses ratio 0.5 overburden -1e5\n"
    start += "zone face apply stress-normal -1e5 range position-z 20"
    it = standin(f"{BLOCK}{WALLS}{start}\nmodel solve").it
    assert np.abs(it.gridpointarray.disp()).max() < 1e-4
    assert it.zone.find(1).stress()[:3] == pytest.approx([-2.4e5, -2.4e5, -4.8e5], rel=0.01)


@pytest.mark.parametrize("water", [0, 4e5])
def test_a_confined_block_fails_at_its_effective_strength(water):
    it = standin(f"""{BLOCK}
    zone gridpoint initialize pore-pressure {water}
    zone initialize stress xx -1e6 yy -1e6 zz -1e6
    zone face apply stress-normal -1e6 range position-x 4
    zone gridpoint fix velocity-x range position-x 0
    zone gridpoint fix velocity-z -1e-5 range position-z 20
    zone gridpoint initialize velocity-z 0 gradient (0,0,-5e-7)
    model cycle 20000""").it
    strength = 3 * (1e6 - water) + 2e6 * np.sqrt(3) + water
    assert it.zonearray.stress_flat()[:, 2].mean() == pytest.approx(-strength, rel=0.01)


def test_reaching_a_limit_of_cycles_is_no_error():
    it = standin(f"{BLOCK}model gravity 10\nmodel solve ratio-average 1e-9 cycles 70").it
    assert it.cycle() == 70
    assert it.zone.mech_ratio_local() > it.zone.mech_ratio_avg() > 1e-9


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        ("zone create brick size 1 1 1 point 0 (0,5,0)\nzone gridpoint fix velocity-y", "one zone thick"),
        ("zone gridpoint fix velocity-x range position-y 0", "twin"),
        ("structure shell create by-zone-face range position-z 20", "rotation-x"),
        ("model configure dynamic\nmodel dynamic timestep fix 1e-5", "static"),
    ],
)
def test_what_is_not_plane_strain_is_refused(commands, cause):
    with pytest.raises(Refusal, match=cause):
        standin(f"{BLOCK}{commands}\nmodel cycle 1")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Z W6 2 1 2 3 4 5 6", "line 11.*Z B8"),
        ("Z B8 2 1 2 3 4 5 6 7 9", "gridpoint 9"),
        ("G 9 0 nan 0", "finite"),
        ("G 1 5 5 5", "twice"),
    ],
)
def test_grid_files(tmp_path, line, cause):
    corners = ["0 0 0", "1 0 0", "0 1 0", "0 0 1", "1 1 0", "0 1 1", "1 0 1", "1 1 1"]
    text = (
        "* a cube\n"
        + "".join(f"G {n}, {xyz}\n" for n, xyz in enumerate(corners, 1))
        + "Z B8 7 1 2 3 4 5 6 7 8\n"
    )
    (tmp_path / "a.f3grid").write_text(text + 'ZGROUP "a b" SLOT "s"\n 7\nF Q4 1 4 7 8 6\nFGROUP "top"\n 1')
    session = standin(
        "zone import 'a' use-given-ids\nzone gridpoint fix velocity-z range group 'top'", tmp_path
    )
    assert session.it.zone.find(7).group("s") == "a b"
    assert session.it.gridpointarray.fixity()[:, 2].tolist() == session.it.gridpointarray.pos()[:, 2].tolist()
    (tmp_path / "a.f3grid").write_text(text + line)
    with pytest.raises(Refusal, match=cause):
        standin("zone import 'a'", tmp_path)


@given(st.lists(st.floats(-1, 1), min_size=10, max_size=10), st.floats(0, 90))
def test_a_step_within_the_elastic_margin_never_yields(draws, dip):
    given = {
        "bulk": 2,
        "shear": 1.5,
        "cohesion": 3,
        "friction": 35,
        "tension": 1,
        "dip": dip,
        "dip-direction": 70,
    }
    own = Material(
        "ubiquitous-joint", given | {"joint-cohesion": 1, "joint-friction": 25, "joint-tension": 0.5}
    ).vector()
    for slot in range(8):
        stress_update.set_property(own, slot, own[slot])
    stress = np.array([*(5 * np.array(draws[:3]) - 4), 0, 0, 2 * draws[3]])
    margin, strain = stress_update.elastic_margin(own, stress), np.array(draws[4:])
    change = 3 * strain[[[0, 3, 5], [3, 1, 4], [5, 4, 2]]] + strain[:3].sum() * np.eye(3)
    strain *= 0.999 * margin / max(np.abs(np.linalg.eigvalsh(change)).max(), 1e-9)
    assert margin <= 0 or stress_update.update(own, stress, strain, 0, np.zeros(5), np.zeros((6, 3))) == 0
