"""The weak-plane material point: FLAC3D 7.0 recordings, and the recovery of its laws."""
