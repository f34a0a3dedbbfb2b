"""Benchmarks. docs/performance.md describes their method."""
