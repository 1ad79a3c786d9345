"""Plain functions, by stage: ingest, model, calibrate, publish. The rest reads or tends their results."""
