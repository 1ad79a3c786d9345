# An OpenTelemetry Collector that forwards traces to callshape. Add the exporter to your own pipeline.
receivers:
  otlp:
    protocols:
      http:
        endpoint: 127.0.0.1:14318

processors:
  batch:
    send_batch_size: 512

exporters:
  otlphttp/callshape:
    endpoint: http://127.0.0.1:4318
    headers:
      Authorization: Bearer ${env:CALLSHAPE_TOKEN}

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [batch]
      exporters: [otlphttp/callshape]
