"""A law as FLAC3D input: tables, FISH and command files, with a deck that checks them."""

from codegen.check_deck import Case, Phase, check_files
from codegen.exporting import Export, export, prepare
from codegen.fish import to_fish
from codegen.settings import Settings

__all__ = ["Case", "Export", "Phase", "Settings", "check_files", "export", "prepare", "to_fish"]
