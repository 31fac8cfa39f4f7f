import numpy as np
import pytest
from scipy.optimize import least_squares

from benchmarks.cavern import derivation
from benchmarks.cavern.job import FORMULAS, typed, write_job
from benchmarks.cavern.mesh import FINE, Mesh
from benchmarks.cavern.scores import misses, recorded, responses, scores
from flac_bridge import check, run_job
from tests.support import standin


def test_the_mesh_is_the_authors(tmp_path):
    (tmp_path / "m.f3grid").write_text(text := Mesh().text())
    it = standin("zone import 'm' use-given-ids", tmp_path).it
    assert (it.zone.count(), it.gridpoint.count()) == (1392, 2838)
    assert it.zonearray.volume().sum() == pytest.approx(47570.684338)
    assert it.gridpoint.find(2561).pos() == pytest.approx((89.8442457818, 0, 0.000354592894837), abs=1e-9)
    assert "Z B8 1392 2733 2837 2734 2631 2838 2632 2735 2736" in text
    assert len(FINE.cells()[0]) == 3132


def test_the_scores_of_the_recordings_are_the_papers():
    table = scores(recorded())
    assert table.rmse_mm.tolist() == pytest.approx([2.236975, 0.693615], abs=1e-6)
    assert table.improvement["discovered"] == pytest.approx(0.6899316550)


def test_sr03_is_regenerated():
    rows = derivation.data()[:48]

    def residuals(a):
        c = a[0] * np.exp(-a[1] * rows.d)
        return np.r_[
            (c + 5 + 2.4 * rows.p - rows.y) / np.std(rows.y),
            (1.9 * c + 1.25 + 1.68 * rows.p - rows.q) / np.std(rows.q),
        ]

    assert least_squares(residuals, [4, 2]).x == pytest.approx(
        [3.9957536779973744, 2.1919009047951126], rel=1e-6
    )


def test_all_stages_match_flac3d_and_the_transferred_law_beats_the_baseline(tmp_path):
    result = derivation.derive(tmp_path)
    assert result.law(d=[0, 0.5, 1]) == pytest.approx(4 * np.exp([0, -1.1, -2.2]), abs=0.02)
    assert check(tmp_path / "export").passed
    laws = {name: typed(name) for name in FORMULAS} | {"derived": {"export": "export"}}
    ours = responses(run_job(write_job(tmp_path, laws, Mesh()), tmp_path / "out"))
    missed, errors = misses(ours), scores(ours).rmse_mm
    assert len(missed) == 18
    assert missed.max().max() <= 1
    assert max(errors["discovered"], errors["derived"]) < errors["baseline"] / 2
