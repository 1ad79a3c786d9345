-- Stores the descriptions in `given` that are new.
insert into store.descriptions by name from given anti join store.descriptions using (description_id);
