delete from store.memory where key = $key;
insert into store.memory values ($key, $text);
