"""Benchmarks: python -m benchmarks [NAME...]. docs/reference/performance.md has their figures and method."""
