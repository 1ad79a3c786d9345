"""The commands and environments of docker-compose.yml, as processes on loopback."""

import json
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from otlp import many, usage
from processes import eventually, free_port, running

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.services


def compose_services(app):
    """As Compose resolves them, with the containers' paths, hosts and ports moved to this machine."""
    resolve = ["docker-compose", "--profile", "dask", "config", "--format", "json"]
    text = subprocess.run(resolve, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert {port["host_ip"] for s in json.loads(text)["services"].values() for port in s.get("ports", [])} == {
        "127.0.0.1"
    }
    ports = {port: str(free_port()) for port in ("4200", "4317", "4318", "8786")}
    text = re.sub(r"\b(4200|4317|4318|8786)\b", lambda match: ports[match[0]], text)
    text = re.sub(r"(?<=//)(prefect|dask)(?=:)|0\.0\.0\.0", "127.0.0.1", text)
    text = re.sub(r'(?<=")/(data|config)/', f"{app.folder}/", text)
    return json.loads(text)["services"], ports


def test_from_a_first_start_to_a_schedule_that_fires_and_a_measured_answer(app):
    services, ports = compose_services(app)
    app.configure((ROOT / "deploy/callshape.toml").read_text().replace("0 2 * * *", "* * * * *"))
    path = {"PATH": f"{Path(sys.executable).parent}:{app.env['PATH']}"}
    envs = {name: app.env | path | service["environment"] for name, service in services.items()}

    def is_healthy(name):
        check = services[name]["healthcheck"]["test"][1:]
        return subprocess.run(check, env=envs[name], capture_output=True).returncode == 0

    for _ in range(2):  # as on a restart
        subprocess.run(services["first-token"]["command"], env=envs["first-token"], check=True)
    headers = {"authorization": f"Bearer {(app.folder / 'first.token').read_text().strip()}"}
    with ExitStack() as stack:
        for name in ("prefect", "receiver", "scheduler", "dask"):
            assert not is_healthy(name)
            stack.enter_context(running(services[name]["command"], envs[name], app.folder / f"{name}.log"))
            eventually(lambda name=name: is_healthy(name))
        client = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{ports['4318']}", headers=headers))
        for request in many(30, [usage()], "rag", at=time.time() - 60):
            client.post("/v1/traces", json=request).raise_for_status()

        def sample_size(days):
            feed = client.get("/api/v1/calibration", params={"days": days}).json()
            sizes = [row["sampleSize"] for row in feed["patterns"] if row["pattern"] == "rag"]
            return (feed["basis"], feed["windowDays"], sizes) == ("measured", days, [30])

        eventually(lambda: sample_size(30), 240)
        assert client.post("/api/v1/recalibrate", json={"window_days": 7}, timeout=60).status_code == 202
        eventually(lambda: sample_size(7), 240)
