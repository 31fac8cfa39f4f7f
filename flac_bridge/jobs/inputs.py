"""Copies of the user's files for a job folder, which then needs nothing outside itself and writes nothing there."""

import hashlib
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from egsc_core.errors import InputError
from egsc_core.files import read_text, write_text

_SCRIPTS = (".dat", ".f3dat", ".fis", ".f3fis")
_SUFFIXES = {"cal": (*_SCRIPTS, ".py"), "res": (".sav", ".f3sav"), "imp": (".f3grid", ".tab")}
_GAP = r"(?:[ \t]|(?:\.\.\.|&)[ \t]*(?:;.*)?\r?\n)"  # between words, on one line or over a continuation
# The commands that name a file, up to the name.
_NAMED = re.compile(
    rf"""^([ \t]*(?:(?:pro\w*{_GAP}+)?(cal)l?|mod\w*{_GAP}+(res|sav)\w*|[^;\n]*?[ \t]"""
    rf"""(imp|exp)ort\b[^;'"\n]*?){_GAP}+)(['"])(.+?)\5""",
    re.IGNORECASE | re.MULTILINE,
)
# Those that read a file whose name FISH gives.
_COMPUTED = re.compile(
    rf"^[ \t]*(?:(?:pro\w*{_GAP}+)?call|mod\w*{_GAP}+res\w*|[^;\n]*?[ \t]import){_GAP}+[\[@].*",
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

    listed: list[str] = field(default_factory=list)  # the names of those that FISH or Python reads

    def add_listed(self, paths: Sequence[Path]) -> None:
        """Each keeps its place under the job file's folder, where it has one."""
        home = self.home.resolve()
        self.listed = [
            full.relative_to(home).as_posix() if (full := path.resolve()).is_relative_to(home) else path.name
            for path in paths
        ]
        for path, name in zip(paths, self.listed, strict=True):
            self.add(path, name)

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

        if not self.listed and (computed := _COMPUTED.search(text)):
            raise InputError(
                f"{computed[0].strip()!r}: the job cannot tell which file this reads. List that under [model] files."
            )
        return _NAMED.sub(replace, text)

    def read_by(self, *texts: str) -> dict[str, str | Path]:
        """The files that these rewritten commands read, and that those read in turn."""
        found, waiting = set(self.listed), [*texts, *(self.files[name] for name in self.listed)]
        while waiting:
            text = waiting.pop()
            named = {match[6] for match in _NAMED.finditer(text)} if isinstance(text, str) else set()
            waiting += [self.files[name] for name in (named & set(self.files)) - found]
            found |= named
        return {name: content for name, content in self.files.items() if name in found}

    def digest(self, *texts: str) -> str:
        total = hashlib.sha256()
        for name, content in self.read_by(*texts).items():
            total.update(name.encode() + (content.encode() if isinstance(content, str) else _digest(content)))
        return total.hexdigest()

    def copy_to(self, folder: Path) -> None:
        for name, content in self.files.items():
            if isinstance(content, str):
                write_text(folder / name, content)
                continue
            try:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(content, draft := folder / f".{Path(name).name}")
                draft.replace(folder / name)
            except OSError as error:
                raise InputError(f"{folder / name}: cannot be written: {error.strerror}.") from None


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]|\.(?=\.)", "_", name)[-60:]


def _digest(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
