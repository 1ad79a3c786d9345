insert into store.expiry_notices values ($org, $dimension, $expires_on);
