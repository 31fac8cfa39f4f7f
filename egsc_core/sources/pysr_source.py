"""PySR, in a worker process; and the fronts that it has saved."""

import atexit
import json
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from egsc_core.problem import Correction, schema
from egsc_core.sources.brief import Brief, SourceError
from egsc_core.sources.lifting import ScaledResidual


class _Worker:
    """Julia takes minutes to start, so one process serves every search until egsc exits."""

    def __init__(self, command: Sequence[str]) -> None:
        script = str(Path(__file__).with_name("pysr_worker.py"))
        try:
            self.process = subprocess.Popen(
                [*command, script],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
        except OSError as error:
            raise SourceError(f"{command[0]!r} cannot be started: {error.strerror}") from None
        atexit.register(self.stop)

    def stop(self) -> None:
        with self.process:  # closes its pipes, and waits for it
            self.process.kill()

    def ask(self, request: dict[str, Any], timeout: float) -> dict[str, Any]:
        lines: list[str] = []

        def exchange() -> None:
            assert self.process.stdin and self.process.stdout
            try:
                print(json.dumps(request), file=self.process.stdin, flush=True)
                lines.append(self.process.stdout.readline())
            except (OSError, ValueError):
                lines.append("")

        thread = threading.Thread(target=exchange, daemon=True)
        thread.start()
        try:
            thread.join(timeout)
            if not lines:
                raise SourceError(f"PySR gave no answer within {timeout:g} s")
            return dict(json.loads(lines[0]))
        except json.JSONDecodeError:
            self.process.kill()
            raise SourceError("PySR's process ended without an answer") from None
        except BaseException:  # a late answer must not be taken for the next one
            self.process.kill()
            self.process.wait()
            raise


_workers: dict[tuple[str, ...], _Worker] = {}
_lock = threading.Lock()


@dataclass
class PySR:
    settings: schema.PySR
    name: str = "pysr"
    repeatable = False

    def propose(self, brief: Brief) -> list[Correction]:
        if not any(frame.operator == "add" for frame in brief.frames):
            return []
        residual, names = ScaledResidual(brief), [f"x{index}" for index in range(len(brief.domain.names))]
        seed = int(brief.rng.integers(2**31))
        request = {
            "inputs": residual.inputs.tolist(),
            "values": residual.values.tolist(),
            "weights": ((residual.sd.min() / residual.sd) ** 2).tolist(),
            "names": names,
            "seed": seed,
            "iterations": self.settings.iterations,
        }
        command = tuple(self.settings.python or [sys.executable])
        with _lock:
            if command not in _workers or _workers[command].process.poll() is not None:
                _workers[command] = _Worker(command)
            reply = _workers[command].ask(request, self.settings.timeout)
        if "error" in reply:
            missing = "No module named" in reply["error"]
            advice = (
                "; install the extra 'pysr', or name a Python that has it in [search.pysr]" if missing else ""
            )
            raise SourceError(f"{reply['error'][:300]}{advice}")
        citation = f"PySR {reply['version']}, seed {seed}"
        return residual.corrections(reply["equations"], names, self.name, citation)
