"""Benchmarks: python -m benchmarks [NAME...]. docs/performance.md has their figures and method."""
