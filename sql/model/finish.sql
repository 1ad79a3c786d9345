truncate store.stale;
