select dimension, expires_on from store.expiry_notices where org = $org order by dimension;
