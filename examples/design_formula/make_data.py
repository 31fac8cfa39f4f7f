"""Writes the first ten runs, at the lower stresses, on egsc's stand-in."""

from pathlib import Path
from tempfile import TemporaryDirectory

from flac_bridge import job_measure

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        measure = job_measure(Path(__file__).with_name("job.toml"), "convergence_vertical", folder)
        rows = "".join(f"{p},{measure({'p': p}):.6f}\n" for p in range(20, 50, 3))
    Path(__file__).with_name("runs.csv").write_text(
        f"# From egsc's stand-in, not FLAC3D\np,convergence\n{rows}"
    )
