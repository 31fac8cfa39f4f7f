"""The `egsc` command."""

from egsc_cli import selecting, transferring
from egsc_cli.app import app, main

__all__ = ["app", "main", "selecting", "transferring"]
