"""Softening that localises, on three meshes, with and without a calibration length."""
