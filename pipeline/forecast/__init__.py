"""A published table to a cost."""
