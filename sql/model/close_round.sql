insert into model.merged_calls from fresh.merged_calls;
insert into model.pieces from fresh.pieces;
detach fresh;
