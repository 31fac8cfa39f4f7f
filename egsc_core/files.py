"""Reading text, and writing it atomically."""

import hashlib
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from egsc_core.errors import InputError

MAX_FILE_BYTES = 100_000_000
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def read_text(path: Path) -> str:
    matches = from_bytes(read_bytes(path), cp_isolation=ENCODINGS, threshold=1.0)
    if not matches:
        raise InputError(f"{path}: this is not text in a UTF or Windows encoding. Save it as UTF-8.")
    # The library's own favourite takes a short UTF-8 file with a Greek letter for Windows text.
    return str(min(matches, key=lambda match: ("\0" in str(match), match.encoding != "utf_8")))


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8"))


def write_bytes(path: Path, content: bytes) -> None:
    """Write the whole file or leave the old one as it was."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None


@contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Raises if another run on this machine is writing there. The lock ends with its process."""
    from filelock import FileLock, Timeout

    name = hashlib.sha256(os.fsencode(Path.home()) + os.fsencode(folder.resolve())).hexdigest()[:24]
    try:
        held = FileLock(Path(tempfile.gettempdir()) / f"egsc_{name}.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{folder}: another egsc run is writing to this folder. Wait for it, or use another."
        ) from None
    with held:
        yield
