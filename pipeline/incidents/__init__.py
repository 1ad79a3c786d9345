"""Runaway units and spikes: spend that goes wrong within hours. docs/alert-rules.md has the rules."""
