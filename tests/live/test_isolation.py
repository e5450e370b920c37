"""The service contacts only what it was told to."""

import re
from http.server import BaseHTTPRequestHandler

import httpx

from rtsp import PASSWORD, Publisher
from serving import Client, Service, descendants
from support import RED, http_server, program, wait_until


def test_every_connection_goes_to_a_configured_address(rtsp_port, film, tmp_path):
    posted = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

    trace = tmp_path / "trace"
    tracer = program("strace"), "-f", "--seccomp-bpf", "-qq", "-Inever", "-e", "trace=connect", "-o", trace
    camera = Publisher(rtsp_port, "traced", film)
    with http_server(Receiver) as receiver:
        site = {
            "cameras": {"hall": {"source": f"rtsp://viewer:${{HALL}}@127.0.0.1:{rtsp_port}/traced"}},
            "alerts": {"red": {"when": RED, "webhook": f"http://{receiver}/hook"}},
        }
        service = Service(tmp_path, site, env={"HALL": PASSWORD, "CROSSCAM_TOKEN": ""}, under=tracer)
        try:
            wait_until(lambda: posted, 120)
            token = tmp_path / "site-state" / "token"
            assert token.stat().st_mode & 0o077 == 0
            assert Client(service.http.base_url, token.read_text().strip()).items("alerts")
            assert httpx.get(f"{service.http.base_url}/api/alerts", trust_env=False).status_code == 401
            own = {
                found.laddr
                for process in descendants(service.process.pid)
                for found in process.net_connections("tcp")
                if found.status == "LISTEN"
            }
        finally:
            camera.stop()
            service.close()
    assert ("127.0.0.1", service.port) in own
    assert token.read_text().strip() not in service.log
    reached = re.findall(r'sin6?_port=htons\((\d+)\).*?"(?:::ffff:)?([^"]+)"', trace.read_text())
    assert {str(rtsp_port), receiver.partition(":")[2]} < {port for port, _ in reached}
    assert {host for _, host in reached} <= {"127.0.0.1", "::1"}
    assert "53" not in {port for port, _ in reached}
