"""Simulated campaigns: the recommended tests against an even spread of confinements."""
