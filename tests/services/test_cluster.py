"""S3 and Dask, with a real S3 server, scheduler, two workers and a Prefect server, all on loopback."""

import gzip
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest
import s3fs
from distributed import Client
from otlp import AS_OF, MARKER, growing, json_lines, many, protobuf, trace, usage
from processes import CALLSHAPE, command, eventually, free_port, running

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("cluster")]

PARTITION = "year=2026/month=03/day=29/hour=00"


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    identity = {"name": "test", "credentials": [{"accessKey": "key", "secretKey": "secret"}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = [f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    args = [
        *("weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", *ports),
        *("-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.preStopSeconds=0", "-s3", f"-s3.port={port}"),
        *(f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0", f"-s3.config={folder / 's3.json'}"),
    ]
    url = f"http://127.0.0.1:{port}"
    with running(args, os.environ, folder / "log"):
        eventually(lambda: httpx.get(url))
        system = s3fs.S3FileSystem(key="key", secret="secret", endpoint_url=url, use_listings_cache=False)
        system.mkdir("traces")
        system.env = {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": "key",
            "AWS_SECRET_ACCESS_KEY": "secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        yield system


def table_of(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["patterns"]


def test_s3_is_listed_in_pages_and_only_new_objects_are_read(app, s3):
    def put(numbers):
        s3.pipe(
            {
                f"traces/paged/{PARTITION}/minute={n % 60}/traces_{n}.binpb": protobuf(trace([usage()], "rag"))
                for n in numbers
            }
        )

    app.env |= s3.env
    args = ["run", "s3://traces/paged", "--no-prefect", "--as-of", AS_OF, "--json"]
    put(range(1050))
    assert table_of(command(app, *args))[3]["traces"] == 1050
    put(range(1050, 1053))
    done = command(app, *args)
    assert (table_of(done)[3]["traces"], "Read 6 spans from 3 files" in done.stderr) == (1053, True)
    done = command(app, "run", "s3://no-such-bucket/x", "--no-prefect")
    assert (done.returncode, "nothing matches" in done.stderr) == (2, True)


def test_dask_gives_the_table_of_one_machine_even_when_a_worker_is_killed(new_app, s3):
    for n in range(24):
        requests = many(400, growing(1 + n % 5, prompt=MARKER), "bounded-agent", failures=n)
        s3.pipe_file(f"traces/fleet/{PARTITION}/minute={n}/traces_{n}.json.gz", gzip.compress(json_lines(requests)))

    def staged():
        return [path for path in s3.find("traces/staging") if path.endswith(".parquet")]

    alone, app = new_app(), new_app()
    args = ["run", "s3://traces/fleet", "--as-of", AS_OF, "--json"]
    alone.env |= s3.env
    expected = table_of(command(alone, *args, "--no-prefect"))

    api_port, address = free_port(), f"tcp://127.0.0.1:{free_port()}"
    app.env |= s3.env | {"PREFECT_API_URL": f"http://127.0.0.1:{api_port}/api"}
    app.configure(f'[dask]\nscheduler = "{address}"\nstaging = "s3://traces/staging"')
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(name, *args):
            return stack.enter_context(running([sys.executable, "-m", *args], app.env, app.folder / f"{name}.log"))

        start("prefect", "prefect", "server", "start", "--host", "127.0.0.1", "--port", api_port)
        start("dask", "dask", "scheduler", "--host", address, *local)
        for name in ("one", "two"):
            start(name, "dask", "worker", address, "--host", "127.0.0.1", "--nthreads", 1, "--no-nanny", *local)
        eventually(lambda: httpx.get(f"http://127.0.0.1:{api_port}/api/health").is_success)
        cluster = stack.enter_context(Client(address, timeout=60))
        cluster.wait_for_workers(2)
        pids = cluster.run(os.getpid)

        run = subprocess.Popen(
            [*CALLSHAPE, *args], env=app.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        stack.callback(run.kill)
        eventually(lambda: run.poll() is not None or staged())
        busy = [worker for worker, tasks in cluster.processing().items() if tasks]
        assert busy, run.communicate()
        os.kill(pids[busy[0]], signal.SIGKILL)
        out, err = run.communicate(timeout=240)
        assert table_of(subprocess.CompletedProcess([], run.returncode, out, err)) == expected
        assert len(cluster.nthreads()) == 1
    assert staged() == []
    assert MARKER.encode() not in b"".join(path.read_bytes() for path in (app.folder / "prefect").glob("prefect.db*"))
