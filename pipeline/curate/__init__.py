"""Changes to the evidence: labels, erasure and retention."""
