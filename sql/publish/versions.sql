select org, version from store.versions order by org, version;
