"""Reads what providers say that they served and charged. It calls no provider."""
