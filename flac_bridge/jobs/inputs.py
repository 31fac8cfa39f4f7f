"""Copies of the user's files for a job folder, which then needs nothing outside itself and writes nothing there."""

import hashlib
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from egsc_core.errors import InputError
from egsc_core.files import read_text, write_text

_SCRIPTS = (".dat", ".f3dat", ".fis", ".f3fis")
_SUFFIXES = {"cal": (*_SCRIPTS, ".py"), "res": (".sav", ".f3sav"), "imp": (".f3grid", ".tab")}
# The commands that name a file, up to the name.
_NAMED = re.compile(
    r"""^([ \t]*(?:(?:pro\w*[ \t]+)?(cal)l?|mod\w*[ \t]+(res|sav)\w*|[^;\n]*?[ \t]"""
    r"""(imp|exp)ort\b[^;'"\n]*?)[ \t]+)(['"])(.+?)\5""",
    re.IGNORECASE | re.MULTILINE,
)
_LOADS = {
    ".sav": "model restore '{}'",
    ".f3sav": "model restore '{}'",
    ".f3grid": "zone import '{}' use-given-ids",
}
_MAX_FILES = 1000


@dataclass
class Inputs:
    """Files by their names in the job folder: a script's text, or the path of anything else."""

    home: Path  # of the job file
    files: dict[str, str | Path] = field(default_factory=dict)
    names: dict[Path, str] = field(default_factory=dict)
    written: dict[str, str] = field(
        default_factory=dict
    )  # the names of files that the scripts make, as given and as used

    def load_command(self, path: Path) -> str:
        if path.suffix.lower() not in (*_LOADS, *_SCRIPTS):
            raise InputError(f"{path}: a job starts from a .sav, .dat or .f3grid file.")
        return _LOADS.get(path.suffix.lower(), "program call '{}'").format(self.add(path))

    def add(self, path: Path, name: str = "") -> str:
        if not path.is_file():
            raise InputError(f"{path}: there is no such file.")
        if name or path.resolve() not in self.names:
            if len(self.names) >= _MAX_FILES:
                raise InputError(f"{path}: a job may use at most {_MAX_FILES} files.")
            self.names[path.resolve()] = name = name or f"input_{len(self.names) + 1}_{_plain(path.name)}"
            is_script = path.suffix.lower() in _SCRIPTS
            self.files[name] = self.rewritten(read_text(path), path.parent) if is_script else path
        return self.names[path.resolve()]

    def rewritten(self, text: str, folder: Path) -> str:
        """With each file that it reads replaced by our copy, and each that it writes put in the job folder."""

        def replace(match: re.Match[str]) -> str:
            verb, name = (match[2] or match[3] or match[4]).lower(), match[6].replace("\\", "/")
            stem = name.lower().removesuffix(".sav")
            if verb in ("sav", "exp") and "history" not in match[1].lower():
                self.written.setdefault(stem, f"output_{len(self.written) + 1}_{_plain(Path(name).name)}")
            if stem in self.written:
                return f"{match[1]}'{self.written[stem]}'"
            paths = (
                where / (name + suffix)
                for where in (folder, self.home)
                for suffix in ("", *_SUFFIXES.get(verb, ()))
            )
            found = next((path for path in paths if path.is_file()), None)
            return f"{match[1]}'{self.add(found)}'" if found else match[0]

        return _NAMED.sub(replace, text)

    def digest(self) -> str:
        total = hashlib.sha256()
        for name, content in self.files.items():
            total.update(name.encode() + (content.encode() if isinstance(content, str) else _digest(content)))
        return total.hexdigest()

    def copy_to(self, folder: Path) -> None:
        for name, content in self.files.items():
            if isinstance(content, str):
                write_text(folder / name, content)
                continue
            try:
                shutil.copyfile(content, draft := folder / f".{name}")
                draft.replace(folder / name)
            except OSError as error:
                raise InputError(f"{folder / name}: cannot be written: {error.strerror}.") from None


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]|\.(?=\.)", "_", name)[-60:]


def _digest(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
