delete from store.sources where org = $org and path in (select path from marks);
insert into store.sources by name select *, $org as org, now()::timestamp as read_at from marks;
