"""Stored spans to calls, units and workloads. The rules themselves are in sql/model."""
