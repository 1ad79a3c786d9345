# An OpenTelemetry Collector that forwards traces to callshape. Add the exporter to your own pipeline.
receivers:
  otlp:
    protocols:
      http:
        endpoint: 127.0.0.1:14318

processors:
  batch:
    send_batch_size: 512
    send_batch_max_size: 1024  # without a cap, a burst can pass callshape's limit on a request, and is then dropped

exporters:
  # Before Collector 0.144, this exporter is named otlphttp.
  otlp_http/callshape:
    endpoint: http://127.0.0.1:4318
    headers:
      Authorization: Bearer ${env:CALLSHAPE_TOKEN}

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [batch]
      exporters: [otlp_http/callshape]
