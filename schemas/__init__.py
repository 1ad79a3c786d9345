"""The contracts: table, feed, config, span columns, priors and emitters' attribute names."""
