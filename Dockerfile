FROM python:3.13-slim

COPY requirements.lock pyproject.toml README.md LICENSE /build/
COPY src /build/src
COPY flows /build/flows
COPY pipeline /build/pipeline
COPY schemas /build/schemas
COPY sql /build/sql
RUN pip install --no-cache-dir --constraint /build/requirements.lock "/build[s3,dask,bills]" && rm -r /build

# A new volume takes this folder's owner.
RUN useradd --create-home --uid 10001 callshape && install -d -o callshape /data
USER callshape
WORKDIR /data
ENV DO_NOT_TRACK=1 PREFECT_SERVER_ANALYTICS_ENABLED=false
CMD ["callshape", "--help"]
