"""Runaway units and spikes: spend that goes wrong within hours. docs/money/alerts.md has the rules."""
