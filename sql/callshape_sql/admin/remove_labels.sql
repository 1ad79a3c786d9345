-- Deletes one import of labels.
delete from store.labels where org = $org and import_id = $import_id;
