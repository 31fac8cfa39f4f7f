"""Synthetic laws with a known truth: egsc beside Operon, and the studies of the paper."""
