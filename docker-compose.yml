# docker compose up --detach, then: docker compose exec receiver cat /data/first.token
name: callshape

x-service: &service
  build: .
  restart: unless-stopped
  init: true
  volumes:
    - data:/data
    - ./deploy:/config:ro
  environment: &environment
    CALLSHAPE_HOME: /data/callshape
    CALLSHAPE_CONFIG: /config/callshape.toml
    PREFECT_API_URL: http://prefect:4200/api
    PREFECT_HOME: /data/prefect-client
    PREFECT_SERVER_ANALYTICS_ENABLED: "false"
    DO_NOT_TRACK: "1"

x-health: &health
  interval: 10s
  timeout: 10s
  start_period: 120s

services:
  prefect:
    <<: *service
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      <<: *environment
      PREFECT_HOME: /data/prefect
      PREFECT_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_UI_STATIC_DIRECTORY: /data/prefect-ui
    ports: ["127.0.0.1:4200:4200"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]

  # The receiver binds beyond loopback inside its container, which it does only once a token exists.
  first-token:
    <<: *service
    restart: "no"
    command: [callshape, token, create, --scope, ingest, --scope, read, --scope, recalibrate, --name, first, --out, /data/first.token]

  receiver:
    <<: *service
    command: [callshape, serve, --host, 0.0.0.0, --port, "4318", --grpc-port, "4317"]
    ports: ["127.0.0.1:4318:4318", "127.0.0.1:4317:4317"]
    depends_on:
      first-token: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4318/healthz').raise_for_status()"]

  scheduler:
    <<: *service
    command: [callshape, schedule]
    depends_on:
      prefect: {condition: service_healthy}
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - "import httpx; assert httpx.get('http://prefect:4200/api/deployments/name/callshape-recalibrate/nightly').json()['status'] == 'READY'"

  dask:
    <<: *service
    profiles: [dask]
    command: [dask, scheduler, --host, 0.0.0.0, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8786)).close()"]

  dask-worker:
    <<: *service
    profiles: [dask]
    command: [dask, worker, "tcp://dask:8786", --nworkers, "2", --nthreads, "1", --no-dashboard]
    depends_on:
      dask: {condition: service_healthy}

volumes:
  data:
