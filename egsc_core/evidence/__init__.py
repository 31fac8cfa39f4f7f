"""Fitting, verification, the rules that weigh candidates, the gate, and the result."""
