delete from store.changes where org = $org and version = $version;
insert into store.changes by name select *, $org as org, $version as version from found;
