select count(*) > 0 from store.tombstones where org = $org;
