"""Bytes to stored spans: sources, records, decoders, normalise, load."""
