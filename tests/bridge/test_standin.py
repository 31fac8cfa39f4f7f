import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from egsc_core import InputError
from flac_bridge import Refusal
from tests.support import egsc, standin

ZONE = """
model large-strain off
zone create brick size 1 1 1
zone cmodel assign strain-softening
zone property young 2e4 poisson 0.25 cohesion 5 friction 30
zone gridpoint fix velocity
"""

# The forms of the scripts that made the recordings, with their first reference value.
RECORDED_FORMS = """
model new
model title 'weak plane'
model large-strain off
model deterministic on
model configure dynamic
fish automatic-create off
model dynamic timestep fix 1e-6
table 'c' delete
{points}
zone delete
zone create brick size 1 1 1
zone cmodel assign softening-ubiquitous
zone property density 2600 bulk 12820512820.5 shear 8064516129.03
zone property cohesion 1e8 friction 40 dilation 0 tension 1e8
zone property joint-cohesion 1.5e6 joint-friction 20 joint-dilation 0 joint-tension 1e6
zone property table-joint-cohesion 'c'
zone property normal (0,0,1)
zone initialize stress xx -3e6 yy -3e6 zz -3e6
zone gridpoint fix velocity
zone gridpoint initialize velocity-x 100 range position-z 1
fish define record
    global rows = array.create(2)
    local z = zone.near(0.5,0.5,0.5)
    rows(1) = string(comp.xz(zone.strain.inc(z))) + ',' + string(zone.state(z,1)) + ',' + ...
        string(zone.prop(z,'strain-shear-plastic-joint')) + ',' + string(zone.prop(z,'joint-cohesion'))
    local status = file.open('out.csv',1,1)
    status = file.write(rows,1)
    status = file.close
    status = array.delete(rows)
    io.out('done')
end
model cycle 4
[record]
program return
this is never read
"""


def test_the_forms_that_made_the_recordings(tmp_path):
    points = (
        f"table 'c' add ({k:.5f},{0.35e6 + 1.15e6 * np.exp(-k / 3.5e-4):.3f})"
        for k in np.linspace(0, 0.003, 301)
    )
    assert standin(RECORDED_FORMS.format(points="\n".join(points)), tmp_path).said == ["done"]
    assert (tmp_path / "out.csv").read_text() == "0.0002,16,3.93015e-05,1.37788e+06\n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("zone property cohesoin 1", "Did you mean 'cohesion'"),
        ("zone property joint-cohesion 1", "has no property 'joint-cohesion'"),
        ("zone property strain-shear-plastic 1", "read-only"),
        ("zone property strain-tensile-plastic 1", "has no property"),
        ("zone property dilation 40\nmodel cycle 1", "dilation cannot exceed"),
        ("zone property cohesion -1\nmodel cycle 1", "negative"),
        ("zone property table-cohesion 'none'\nmodel cycle 1", "no table"),
        ("table 'a' add (1,1) (0,2)\nzone property table-cohesion 'a'\nmodel cycle 1", "out of order"),
        (
            "table 'a' add (0,1)\nzone property table-tension 'a' flag-brittle on\nmodel cycle 1",
            "flag-brittle",
        ),
        ("zone cmodel assign elastic\nzone property poisson 0.2 young 1", "before poisson"),
        ("zone cmodel assign hoek-brown", "does not know"),
        ("model cycle 1.0", "integer"),
        ("model cycle 1 2", "unused extra"),
        ("model large-strain on", "small strain"),
        ("zone gridpoint free velocity\nmodel cycle 1", "velocity-y fixed"),
        ("zone create brick size 1 1 1 point 1 (-1,0,0)", "inside out"),
        ("zone create brick size 1000 1000 1000", "at most"),
        ("structure cable create by-line 0 0 0 1 1 1", "does not know"),
        ("program call 'missing'", "no file"),
        ("zone group 'a", "not closed"),
    ],
)
def test_what_flac3d_would_refuse(command, cause):
    with pytest.raises(Refusal, match=f"line {7 + command.count(chr(10))}, .*{cause}"):
        standin(ZONE + command)


def test_a_table_is_appended_to_and_overrides_the_typed_value():
    session = standin(ZONE + "table 1 add (0,9)\ntable 1 add (1,3)\nz prop table-coh 1\nmodel step 1")
    assert session.it.zone.find(1).prop("cohesion") == 9
    assert session.fish.inline("table(1, 5)") == 3


def test_tables_through_files(tmp_path):
    session = standin(
        "table 'a' add (0,1) (2,5)\ntable 'a' export 'a' truncate\ntable 'b' import 'a'", tmp_path
    )
    assert session.fish.inline("table('b', 1)") == 3


def test_bricks_have_their_points_and_merge():
    it = standin("""
    zone create brick size 2 1 1 point 0 (1,0,0) point 1 (4,0,0) point 2 (1,2,0) point 3 (1,0,1) ratio 2 1 1 group 'a'
    zone create brick size 1 1 1 point 0 (4,0,0) point 2 (4,2,0) group 'side=b'
    """).it
    assert it.zonearray.volume() == pytest.approx([2, 4, 2])
    assert it.gridpoint.count() == 16
    assert it.zonearray.in_group("B", "side").tolist() == [False, False, True]
    assert it.zone.containing((3.9, 1, 0.5)).id() == 2
    assert it.zone.containing((9, 1, 0.5)) is None
    assert sorted(it.zonearray.neighbors()[1]) == [-1, -1, -1, -1, 0, 2]


@pytest.mark.parametrize(
    ("element", "count"),
    [
        ("position-x 0 2", 8),
        ("position-x 0 2 not", 8),
        ("position-x 0 1 position-z 0 1", 1),
        ("union position-x 0 1 position-z 0 1", 7),
        ("id 3 5", 3),
        ("sphere center (0,0.5,0) radius 2", 3),
        ("cylinder end-1 (0,0,0) end-2 (0,1,0) radius 2", 3),
        ("plane origin (0,0,3) normal (0,0,1) above", 4),
        ("cmodel 'elastic'", 0),
    ],
)
def test_ranges(element, count):
    it = standin(f"zone create brick size 4 1 4\nzone group 'g' range {element}").it
    assert it.zonearray.in_group("g").sum() == count


def test_uniform_strain_in_distorted_zones_gives_hookes_law():
    session = standin(
        ZONE.replace("1 1 1", "2 2 2 point 7 (2.4,2.2,2.7)").replace("cohesion 5", "cohesion 500 tension 500")
    )
    it, gradient = session.it, 1e-5 * np.array([[1, 2, 3], [0, -1, 4], [0, 0, 2]])
    it.gridpointarray.set_vel(it.gridpointarray.pos() @ gradient.T)
    it.command("model cycle 2")
    strain = gradient + gradient.T
    np.testing.assert_allclose(it.zonearray.strain(), [strain] * 8, atol=1e-15)
    np.testing.assert_allclose(
        it.zonearray.stress(), [16000 * strain + 8000 * np.trace(strain) * np.eye(3)] * 8, atol=1e-12
    )
    assert it.zone.find(1).stress().yz() == pytest.approx(16000 * 4e-5)


def test_callbacks_run_at_their_intervals_and_twice_if_added_twice():
    session = standin(
        ZONE
        + """
    fish define count
        n += 1
    end
    fish callback add count 50.0 interval 3
    fish callback add count 50.0 interval 3
    model cycle 10"""
    )
    assert session.fish.globals["n"] == 6


def test_python_scripts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "zone.dat").write_text(ZONE)
    (tmp_path / "run.py").write_text("""
import itasca as it
from itasca import zonearray as za
it.command("python-reset-state false")
steps = []
it.command("model new\\nprogram call 'zone'")
def count(*args):
    steps.append(it.cycle())
it.set_callback("count", 51.0)
it.command("model cycle 2")
it.fish.set("x", 2.5)
print(steps, za.prop_scalar("friction"), za.prop_scalar("misspelt"), it.fish.get("X"))
it.command("python-reset-state true\\nmodel new")
print(steps)
""")
    run = egsc("standin", "run.py")
    assert run.stdout == "[1, 2] [30.] [0.] 2.5\n"
    assert run.exit_code == 2
    assert "run.py, line 14: NameError" in run.stderr
    assert "itasca" not in sys.modules


def test_a_save_file_keeps_fish_tables_and_callbacks(tmp_path):
    session = standin(
        ZONE
        + """
    table 't' add (0,1)
    fish define count
        a(1) += table('t', 0)
    end
    [a = array.create(2)]
    [a(2) = zone.find(1)]
    fish callback add count 50.0
    model cycle 2
    model save 's'
    model new
    model restore 's'
    model cycle 3""",
        tmp_path,
    )
    assert session.fish.inline("a(1) + zone.id(a(2))") == 6
    (tmp_path / "real.sav").write_bytes(b"not ours")
    for command in ("model restore 'real'", "model save 'real'"):
        with pytest.raises(Refusal, match="not saved by the stand-in"):
            session.command(command)


_WORDS = (
    "zone model create brick size property cycle range group 'a' 1 -1 0.5 1e999 ( ) [ ] [1/0] fix gridpoint "
    "velocity face apply table add delete fish define end if loop = + relax excavate initialize stress position-x \n"
)


@given(st.lists(st.sampled_from(_WORDS.split(" ")), max_size=9).map(" ".join) | st.text(max_size=30))
def test_any_text_runs_or_is_refused_with_its_line(text):
    try:
        standin(ZONE + text)
    except InputError as error:
        assert "line" in str(error)


def test_fish_after_an_at_sign():
    session = standin("fish define sizes\nglobal n = 3\nend\n@sizes\nzone create brick size @n 1 2")
    assert session.it.zone.count() == 6
