"""A real Kubernetes API server checks the chart."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from chart import manifests, rendered
from crosscam.site.reading import read_site
from support import certificate, free_port, program, wait_until

CRD = Path(__file__).parents[3] / "shared" / "kuberay" / "ray.io_rayservices.yaml"
EVERYTHING = {
    "gpu": {"enabled": True, "image": "crosscam:gpu"},
    "redis": {"external": "redis.example:6379", "tls": True},
    "ingress": {"enabled": True, "host": "cameras.example", "tlsSecret": "cameras"},
    "engineCache": {"claim": "engines"},
    "existingSecret": "mine",
    "cameraSecret": "passwords",
    "networkPolicy": {"apiClients": [{"namespaceSelector": {}}]},
}


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    if not CRD.exists():
        pytest.skip("needs KubeRay's RayService CRD")
    folder, (store, peers, port) = tmp_path_factory.mktemp("kubernetes"), (free_port() for _ in range(3))
    key, signed = certificate(folder)
    (folder / "tokens.csv").write_text("admin,admin,1,system:masters\n")
    etcd, peer = f"http://127.0.0.1:{store}", f"http://127.0.0.1:{peers}"
    servers = {
        program("etcd"): f"""--listen-client-urls={etcd} --advertise-client-urls={etcd} --listen-peer-urls={peer}
            --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}""",
        program("kube-apiserver"): f"""--etcd-servers={etcd} --bind-address=127.0.0.1 --secure-port={port}
            --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --token-auth-file=tokens.csv
            --tls-cert-file={signed} --tls-private-key-file={key} --service-account-key-file={key}
            --service-account-signing-key-file={key} --service-account-issuer=https://localhost
            --service-cluster-ip-range=10.0.0.0/24""",
    }
    login = f"--server=https://localhost:{port} --certificate-authority={signed} --token=admin --cache-dir={folder}"

    def run(arguments, text=None):
        command = program("kubectl"), *login.split(), *arguments.split()
        return subprocess.run(command, input=text, capture_output=True, text=True)

    with ExitStack() as stack:
        for server, options in servers.items():
            process = subprocess.Popen([server, *options.split()], cwd=folder, stderr=subprocess.DEVNULL)
            stack.callback(stack.enter_context(process).kill)
        wait_until(lambda: run("create -f -", CRD.read_text()).returncode == 0, 120, pause=1)
        wait_until(lambda: run("get rayservices").returncode == 0, pause=1)
        wait_until(lambda: run("get namespace default").returncode == 0, pause=1)
        yield run


@pytest.mark.parametrize("values", [{}, EVERYTHING])
def test_kubernetes_accepts_the_chart(values, kubectl):
    check = "apply --dry-run=server --validate=strict -f -"
    assert (done := kubectl(check, manifests(**values))).returncode == 0, done.stderr
    assert "rayservice.ray.io/station" in done.stdout
    assert "unknown field" in kubectl(check, manifests(**values).replace("rayVersion", "rayVersoin")).stderr


def test_pods_are_not_root_and_hold_no_secret_in_the_clear():
    chart = rendered(gpu=EVERYTHING["gpu"], serviceMonitor={"enabled": True})
    cluster = chart["RayService"]["spec"]["rayClusterConfig"]
    groups = [cluster["headGroupSpec"], *cluster["workerGroupSpecs"], chart["StatefulSet"]["spec"]]
    assert [group["template"]["spec"]["securityContext"]["runAsNonRoot"] for group in groups] == [True] * 4
    assert cluster["authOptions"] == {"mode": "token"}
    secrets = chart.pop("Secret")["stringData"]
    assert not [secret for secret in secrets.values() if secret in yaml.safe_dump(chart)]
    assert chart["ServiceMonitor"]["spec"]["endpoints"][0]["authorization"]["credentials"]["key"] in secrets


def test_a_users_text_stays_text(tmp_path):
    name = "no: {{ .Values }} #"
    (path := tmp_path / "site.yaml").write_text(
        rendered(site={"cameras": {name: {"source": "rtsp://127.0.0.1/a"}}})["ConfigMap"]["data"]["site.yaml"]
    )
    assert (list(read_site(path).cameras), read_site(path).name) == ([name], "station")
