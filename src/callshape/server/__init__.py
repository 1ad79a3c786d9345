"""The OTLP receiver and the estimator's endpoint. Neither opens the writer's store."""
