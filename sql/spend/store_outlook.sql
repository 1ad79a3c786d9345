-- Stores a version's summary, the changes in `told` and those in `found`, in place of any that it had.
delete from store.outlooks where org = $org and version = $version;
insert into store.outlooks values ($org, $version, $summary);

delete from store.changes where org = $org and version = $version;
insert into store.changes by name select *, $org as org, $version as version from told;

delete from store.unit_changes where org = $org and version = $version;
insert into store.unit_changes by name select *, $org as org, $version as version from found;
