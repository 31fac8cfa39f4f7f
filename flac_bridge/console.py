"""Running a file in FLAC3D's console, on Windows or Linux.

The console's exit code says nothing. After an error it waits at its prompt, and it may ignore quit. So the run is
judged by the files that it leaves and by what it prints, and the process is then ended, whatever it is doing.
"""

import contextlib
import os
import queue
import re
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

import psutil

from egsc_core.errors import InputError
from egsc_core.files import write_text

LOG = "flac3d.log"
_START = "egsc_start.dat"
_ERROR = re.compile(r"^\s*\*\*\*(?!\*).*[^*\s]\s*$", re.MULTILINE)  # a banner's lines also end in stars
_UNLICENSED = re.compile(r"^.*(?:licen[cs]e|security key).*$", re.IGNORECASE | re.MULTILINE)
_REFUSED = re.compile(r"\b(no|not|unable|cannot|fail\w*|invalid|expired|missing|denied)\b", re.IGNORECASE)
_PROMPT = re.compile(r"flac3d>\s*\Z", re.IGNORECASE)
_GRACE = 1.0  # seconds for the console to finish its message, or to leave by itself
_QUIET = 5.0  # seconds of silence at the prompt, after which it is not going to go on

Console = str | os.PathLike[str] | Sequence[str]


class SolverError(InputError):
    """FLAC3D did not finish the run."""


def run_in_console(
    console: Console,
    script: Path,
    finished: Callable[[], bool],
    timeout: float | None = None,
    progress: Callable[[str], None] = lambda text: None,
) -> None:
    """`console` is the program, or a command that starts it. Its output is kept in `flac3d.log`."""
    folder = script.parent
    words = [os.fspath(console)] if isinstance(console, str | os.PathLike) else list(console)
    words[0] = str(Path(words[0]).absolute()) if Path(words[0]).exists() else words[0]
    write_text(folder / _START, f"program call '{script.name}'\nprogram quit\n")
    try:
        process = psutil.Popen(
            [*words, _START],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        raise InputError(f"{words[0]}: FLAC3D's console cannot be started: {error.strerror}.") from None
    chunks: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    threading.Thread(target=_read, args=(process.stdout, chunks), daemon=True).start()
    output: list[str] = []
    try:
        with contextlib.suppress(OSError):  # for the prompt, if it comes to that
            process.stdin.write(b"program quit\n")
            process.stdin.flush()
        cause = _watch(chunks, output, finished, timeout, progress)
    finally:
        _end(process)
        write_text(folder / LOG, text := "".join(output))
    if error_line := _ERROR.search(text):
        cause = f"it reported {' '.join(text[error_line.start() :].split())[:300]!r}"
    elif finished():
        return
    elif refusal := _licence_refusal(text):
        cause = f"it seems to have no licence: {refusal!r}"
    raise SolverError(f"FLAC3D did not finish {script.name}: {cause}. Its output is in {folder / LOG}.")


def _licence_refusal(text: str) -> str:
    return next((line.strip() for line in _UNLICENSED.findall(text) if _REFUSED.search(line)), "")


def _read(stream: IO[bytes], chunks: queue.SimpleQueue[str | None]) -> None:
    """In pieces, since a prompt ends no line."""
    with stream:
        while chunk := os.read(stream.fileno(), 65536):
            chunks.put(chunk.decode(errors="replace").replace("\r", "\n"))
    chunks.put(None)


def _watch(
    chunks: queue.SimpleQueue[str | None],
    output: list[str],
    finished: Callable[[], bool],
    timeout: float | None,
    progress: Callable[[str], None],
) -> str:
    """Until the run is over, one way or another. Returns how it ended, if it was not finished."""
    began = heard = time.monotonic()
    over, tail = float("inf"), ""
    while (now := time.monotonic()) < over:
        with contextlib.suppress(queue.Empty):
            if (chunk := chunks.get(timeout=0.1)) is None:
                return "it closed early"
            output.append(chunk)
            heard, tail = now, tail[-2000:] + chunk
            progress(tail.rstrip().rpartition("\n")[2][:100])
        if _ERROR.search(tail.rpartition("\n")[0]) or finished():
            over = min(over, now + _GRACE)
        elif timeout is not None and now - began > timeout:
            return f"it was still running after {timeout:g} s"
        elif now - heard > _QUIET and (
            _PROMPT.search(tail) or _licence_refusal("\n".join(tail.split("\n")[-4:]))
        ):
            return "it is waiting for input"
    return "it stopped"


def _end(process: psutil.Popen) -> None:
    """On Linux the console is a script, whose child is the solver."""
    with contextlib.suppress(psutil.Error):
        for each in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.Error):
                each.kill()
    with contextlib.suppress(OSError):
        process.stdin.close()
    process.wait()
