-- Deletes an import's lines. Its id is not given out again.
delete from store.bill_lines where org = $org and import_id = $import_id;
update store.bill_imports set removed_at = now()::timestamp where org = $org and import_id = $import_id;
