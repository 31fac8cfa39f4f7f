"""A circular hole against three closed forms, as the mesh is refined."""
