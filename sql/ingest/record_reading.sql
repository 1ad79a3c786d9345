insert into store.readings
select $reading_id, $extras::varchar[]
where $reading_id not in (select reading_id from store.readings);
