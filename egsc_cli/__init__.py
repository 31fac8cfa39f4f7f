"""The `egsc` command."""

from egsc_cli.commands import main

__all__ = ["main"]
