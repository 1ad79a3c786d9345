-- The orgs that have spans or a table.
select org from store.spans union select org from store.confirmations order by org;
