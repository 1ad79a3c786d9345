-- The config's [[owners]]. Each condition is a regex, or null; `dimensions` is what it sets, as JSON.
--
-- Grain: one row for each entry
-- Key: entry
-- Inputs: config_owners
select entry, org, project, account, provider, model, dimensions from config_owners;
