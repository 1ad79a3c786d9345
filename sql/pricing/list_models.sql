select provider, model from derived.models_seen order by provider, model;
