"""Benchmarks. They use the public interface only, and are not in the wheel."""
