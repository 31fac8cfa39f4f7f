"""The whole single-zone suite, as one deck for the stand-in or for FLAC3D."""
