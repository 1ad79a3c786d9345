insert into store.versions values ($org, $version, $window_days, $as_of, $generated_at, $document);
insert into store.figures by name select * from figures;
insert into store.workload_figures by name select * from workload_figures;
