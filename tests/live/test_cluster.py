"""The Helm chart's own Serve config on two Ray nodes, with a Redis that wants a password and TLS."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from chart import rendered
from crosscam.runtime.live.rays import local_environment
from crosscam.store.server import server_program
from rtsp import PASSWORD, Publisher, listening
from serving import TOKEN, Client, Service, descendants, kill, running
from support import RED, certificate, free_port, wait_until


@pytest.fixture(scope="module")
def cluster(rtsp_port, film, tmp_path_factory):
    folder, redis_port, port = tmp_path_factory.mktemp("cluster"), free_port(), free_port()
    cameras = {name: {"source": f"rtsp://viewer:${{HALL}}@127.0.0.1:{rtsp_port}/shared"} for name in "ab"}
    chart = rendered(site={"cameras": cameras, "alerts": {"red": {"when": RED}}}, options={"workers": 2})
    (folder / "site.yaml").write_text(chart["ConfigMap"]["data"]["site.yaml"])
    config = chart["RayService"]["spec"]["serveConfigV2"]
    (folder / "serve.yaml").write_text(config.replace("/etc/crosscam", str(folder)))

    key, signed = certificate(folder)
    tls = f"--port 0 --bind 127.0.0.1 --tls-port {redis_port} --tls-auth-clients no".split()
    tls += ["--tls-cert-file", signed, "--tls-key-file", key, "--requirepass", f"{PASSWORD}:", "--save", ""]
    env = local_environment(folder / "home") | {
        "CROSSCAM_REDIS_URL": f"rediss://localhost:{redis_port}",
        "CROSSCAM_REDIS_PASSWORD": f"{PASSWORD}:",
        "CROSSCAM_TOKEN": TOKEN,
        "SSL_CERT_FILE": str(signed),
        "HALL": PASSWORD,
    }
    with ExitStack() as stack:
        redis = stack.enter_context(subprocess.Popen([server_program(), *tls], cwd=folder, stdout=subprocess.DEVNULL))
        stack.callback(redis.kill)
        stack.callback(Publisher(rtsp_port, "shared", film).stop)
        wait_until(lambda: listening(redis_port))
        scratch = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True))
        command = sys.executable, Path(__file__).with_name("two_nodes.py"), folder / "serve.yaml", str(port)
        env["RAY_TMPDIR"] = scratch
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        nodes = stack.enter_context(subprocess.Popen(command, env=os.environ | env, **pipes))
        stack.callback(lambda: kill(descendants(nodes.pid)))
        address, site = nodes.stdout.readline().strip(), Client(f"http://127.0.0.1:{port}")
        assert address
        wait_until(lambda: site.ready() and site.items("alerts"), 180, pause=0.5)
        yield SimpleNamespace(site=site, nodes=nodes, address=address, port=port, env=env)


def test_workers_share_the_cameras_and_take_over_a_dead_ones(cluster, recovers):
    def detecting():
        samples = cluster.site.metrics()
        return [s for s in samples if s.name.endswith("_count") and s.labels["stage"] == "detect" and s.value]

    wait_until(lambda: len(detecting()) == 2, pause=0.5)
    descendants(cluster.nodes.pid, "ServeReplica:crosscam:cameras")[0].kill()
    time.sleep(2)
    before = cluster.site.cameras()
    recovers(
        "one of two workers killed",
        lambda: all(camera["frames"] > before[name]["frames"] for name, camera in cluster.site.cameras().items()),
    )


def test_a_killed_node_is_replaced(cluster, recovers):
    first, now = cluster.site.items("alerts")[-1], time.time()
    replicas = descendants(cluster.nodes.pid, "ServeReplica")
    print(file=cluster.nodes.stdin, flush=True)
    recovers("node killed", lambda: cluster.site.ready() and cluster.site.saw_someone_since(now + 5))
    wait_until(lambda: not any(map(running, replicas)))
    assert [alert["id"] for alert in cluster.site.items("alerts")] == [first["id"]]
    wait_until(lambda: cluster.site.http.get(f"/api/people/{first['person']}").json()["last_seen"] > now + 5, pause=0.5)


def test_a_second_site_shares_the_cluster_and_redis_and_sees_only_its_own(cluster, clip, tmp_path):
    settings = {"name": "second", "cameras": {"shop": {"source": str(clip)}}}
    env = cluster.env | {"CROSSCAM_TOKEN": "another"}
    second = Service(tmp_path, settings, "--ray", cluster.address, env=env, prefix="/second", port=cluster.port)
    try:
        assert second.http.get("/api/people").status_code == 401
        second.http.headers["Authorization"] = "Bearer another"
        wait_until(lambda: second.cameras()["shop"]["state"] == "ended" and second.items("people"), pause=0.5)
        assert {camera for person in second.items("people") for camera in person["cameras"]} == {"shop"}
        assert (second.items("alerts"), second.cameras()["shop"]["frames"]) == ([], 28)
        root = str(second.http.base_url).rstrip("/")
        with httpx.Client(headers={"Accept": "text/html"}, follow_redirects=True, trust_env=False) as visitor:
            assert visitor.get(root).url == f"{root}/login"
            visitor.post(f"{root}/login", json={"token": "another"}, headers={"X-Requested-With": "test"})
            assert (visitor.get(root).url, visitor.get(f"{root}/api/site").status_code) == (f"{root}/", 200)
            assert visitor.get(f"{root.removesuffix('/second')}/api/site").status_code == 401
    finally:
        second.close()
    assert "hunter" not in second.log
    assert {camera for person in cluster.site.items("people") for camera in person["cameras"]} == {"a", "b"}


FLOOD = """
import sys, numpy, ray
from ray import serve
from crosscam_engines.bundle import Bundle
ray.init(sys.argv[1])
apdr, model = serve.get_deployment_handle("apdr", "crosscam"), Bundle.open(None, "apdr").manifest
crops = numpy.zeros((16, model.input.height, model.input.width, 3), numpy.uint8)
while True:
    for call in [apdr.remote(model.fingerprint, crops) for _ in range(16)]:
        call.result()
"""


def test_a_busy_model_gets_more_replicas(cluster):
    with subprocess.Popen([sys.executable, "-c", FLOOD, cluster.address], env=os.environ | cluster.env) as flood:
        try:
            wait_until(lambda: len(descendants(cluster.nodes.pid, "ServeReplica:crosscam:apdr")) > 1, 120, pause=1)
        finally:
            flood.kill()
