delete from store.sources where path in (from gone);
