"""Staged excavations: a job file becomes a folder that FLAC3D or the stand-in runs, and its results come back."""
