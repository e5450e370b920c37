"""The command line. Commands import what they need themselves, which keeps --help quick."""

import io
import logging
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import crosscam
from crosscam.addresses import without_secrets

if TYPE_CHECKING:
    from crosscam_engines.bundle import Kind

INTERRUPTED = 130
DEMO = Path(__file__).with_name("demo")
LISTED_ALERTS = 10
MODELS = {
    "detector": "another person detector: a bundle, a YOLOX or YOLOv8-style ONNX file, or a Hugging Face name",
    "reid": "another model for identity: a bundle, or a Torchreid-style ONNX file",
    "attributes": "another model for attributes: a bundle",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a camera's name may not fit the terminal's encoding
    logging.basicConfig(format="%(message)s")
    try:
        return int(arguments.command(arguments) or 0)
    except crosscam.CrosscamError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt:
        print("crosscam: interrupted", file=sys.stderr)
        return INTERRUPTED
    print(f"crosscam: {' '.join(problem.splitlines())}", file=sys.stderr)
    return 1


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {without_secrets(message)} (see {self.prog} --help)\n")


def _parser() -> ArgumentParser:
    parser = _Parser(prog="crosscam", description="Follows people across cameras and raises alerts by attribute.")
    parser.add_argument("--version", action="version", version=f"crosscam {version('crosscam')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="run on two short clips that come with crosscam")
    demo.add_argument("--out", type=Path, metavar="DIR", help="a new or empty folder (default: crosscam-demo)")
    demo.add_argument("--video", action="store_true", help="also write an annotated video.mp4")
    demo.add_argument("--serve", action="store_true", help="play the clips over and over, and open the dashboard")
    demo.add_argument("--port", type=int, default=8000, help="for --serve (default: 8000)")
    demo.set_defaults(command=_demo)

    run = commands.add_parser("run", help="follow the people in videos, streams or image folders")
    run.add_argument("sources", nargs="+", metavar="SOURCE", help="video, image folder or URL; or one site.yaml")
    run.add_argument("--out", type=Path, metavar="DIR", help="a new or empty folder (default: crosscam-out)")
    run.add_argument("--alert", action="append", default=[], metavar="FILTER", help="'upper_color=red|pink hat=yes'")
    run.add_argument("--video", action="store_true", help="also write an annotated video.mp4")
    run.add_argument("--fps", type=float, help="frame rate of the sources (default: their own; 5 for a folder)")
    run.set_defaults(command=_run)

    serve = commands.add_parser("serve", help="watch a site's cameras until stopped, with a dashboard and an API")
    serve.add_argument("site", type=Path, metavar="site.yaml")
    serve.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    serve.add_argument("--port", type=int, default=8000, help="default: 8000")
    serve.add_argument("--state", type=Path, metavar="DIR", help="for Redis and the token (default: site-state)")
    serve.add_argument("--redis-gb", type=float, default=4, metavar="N", help="the private Redis's bound (default: 4)")
    serve.add_argument(
        "--ray", metavar="ADDRESS", help="a Ray cluster that this machine is in (default: a private one)"
    )
    serve.add_argument("--workers", type=int, default=1, metavar="N", help="camera workers (default: 1)")
    serve.add_argument("--gpu-share", type=float, default=0, metavar="SHARE", help="of a GPU for each replica")
    serve.set_defaults(command=_serve)

    search = commands.add_parser("search", help="find people in a finished run or on a running site")
    search.add_argument("target", metavar="DIR|URL", help="a run's --out folder; or a site, with CROSSCAM_TOKEN set")
    search.add_argument("terms", nargs="*", metavar="FILTER", help="upper_color=red backpack=yes")
    search.add_argument("--photo", type=Path, metavar="IMAGE", help="people like the one in this crop or frame")
    search.add_argument("--pick", type=int, metavar="N", help="which of the photo's people (default: 0, the largest)")
    search.add_argument("--like", type=int, metavar="ID", help="people like this person")
    search.add_argument("--camera", metavar="NAME", help="only those seen on this camera")
    search.add_argument("--zone", metavar="NAME", help="only those seen in this zone")
    for option in ("since", "until"):
        search.add_argument(f"--{option}", metavar="TIME", help="seconds; on a site also 2027-01-31T18:30")
    search.add_argument("--limit", type=int, default=20, metavar="N", help="default: 20")
    search.set_defaults(command=_search)

    describe = commands.add_parser("describe", help="embeddings and attributes for a folder of crops")
    describe.add_argument("folder", type=Path, metavar="IMAGE_DIR")
    describe.add_argument("--out", type=Path, required=True, metavar="FILE.npz")
    describe.set_defaults(command=_describe)

    doctor = commands.add_parser("doctor", help="check the back end, the models, Redis and each source")
    doctor.add_argument("sources", nargs="*", metavar="SOURCE")
    doctor.set_defaults(command=_doctor)

    build = commands.add_parser("build", help="build the TensorRT engines for this machine's GPU")
    build.set_defaults(command=_build)

    for command in (run, serve, search, describe, doctor, build):
        for option, model in MODELS.items():
            if (command, option) not in ((describe, "detector"), (search, "attributes")):
                command.add_argument(f"--{option}", type=Path, metavar="MODEL", help=model)
    for command in (run, serve, doctor):
        command.add_argument("--redis", metavar="URL", help="default: $CROSSCAM_REDIS_URL, or a private server")
    for plugin in entry_points(group="crosscam.commands"):
        plugin.load()(commands)
    return parser


def _demo(arguments: Namespace) -> int:
    from crosscam.output.results import free_folder

    print("Two views cut from one video of a campus (PETS2009, University of Reading), with an alert on red tops.")
    if arguments.serve:
        return _serve_demo(arguments.port)
    clips = [DEMO / "west.mp4", DEMO / "east.mp4"]
    out, started = free_folder(arguments.out, "crosscam-demo"), time.monotonic()
    return _summarise(
        crosscam.run(clips, out=out, alerts="upper_color=red", video=arguments.video, progress=_watched()), started
    )


def _serve_demo(port: int) -> int:
    from tempfile import TemporaryDirectory

    from crosscam.runtime.live.options import Options
    from crosscam.runtime.live.serving import Service

    with TemporaryDirectory(prefix="crosscam-demo-") as state:
        Service(DEMO / "site.yaml", Path(state), "127.0.0.1", port, None, 1, None, Options(), demo=True).run(_say)
    return 0


def _run(arguments: Namespace) -> int:
    started = time.monotonic()
    options = {name: getattr(arguments, name) for name in ("out", "video", "fps", "redis", *MODELS)}
    result = crosscam.run(
        arguments.sources,
        alerts=arguments.alert,
        on_alert=_print_alert,
        progress=_watched(),
        **options,
    )
    return _summarise(result, started)


def _serve(arguments: Namespace) -> None:
    import msgspec

    from crosscam.runtime.live.options import Options
    from crosscam.runtime.live.serving import Service

    # Replicas have another working folder. A name on Hugging Face is no path.
    paths = {name: path for name in MODELS if (path := getattr(arguments, name))}
    given = {name: str(path.absolute() if path.exists() else path) for name, path in paths.items()}
    try:
        options = msgspec.convert(given | {"workers": arguments.workers, "gpu_share": arguments.gpu_share}, Options)
    except msgspec.ValidationError as error:
        raise crosscam.CrosscamError(str(error).replace("$.", "--").replace("_", "-")) from None
    if not 0.001 <= arguments.redis_gb <= 1e6:
        raise crosscam.CrosscamError("--redis-gb is at least 0.001")
    state = arguments.state or arguments.site.with_name(f"{arguments.site.stem}-state")
    where = arguments.host, arguments.port, arguments.redis, arguments.redis_gb, arguments.ray
    Service(arguments.site, state, *where, options).run(_say)


def _search(arguments: Namespace) -> None:
    import msgspec

    from crosscam.search.query import Query
    from crosscam.search.shell import search_in
    from crosscam.site.document import convert

    given = {name: value for name in Query.__struct_fields__ if (value := getattr(arguments, name, None)) is not None}
    query = convert(given | {"filter": " ".join(arguments.terms)}, Query, "search")
    found = search_in(arguments.target, query, arguments.photo, arguments.detector, arguments.reid)
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(found.items))


def _summarise(result: "crosscam.Result", started: float) -> int:
    frames, crossing = sum(result.frames.values()), sum(len(person.cameras) > 1 for person in result.people)
    print(f"Read {frames:,} frames from {_count(len(result.frames), 'camera')} in {time.monotonic() - started:.1f} s.")
    print(f"People: {len(result.people)}, of whom {crossing} on more than one camera. Alerts: {len(result.alerts)}.")
    cameras = {person.id: person.cameras for person in result.people}
    for alert in result.alerts[:LISTED_ALERTS]:
        print(f"  {_alert_line(alert)}; seen on {', '.join(cameras[alert.person])}")
    print(f"Report: {result.out / 'report.html'}")
    for warning in result.warnings:
        print(f"crosscam: warning: {warning}", file=sys.stderr)
    if result.interrupted:
        print(f"crosscam: interrupted; the results up to {result.duration:.1f} s are in {result.out}", file=sys.stderr)
    return INTERRUPTED if result.interrupted else 0


def _describe(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("out", "reid", "attributes")}
    arrays = crosscam.describe(arguments.folder, progress=_watched(), **options)
    print(f"Described {_count(len(arrays['names']), 'image')} in {arguments.out}")


def _doctor(arguments: Namespace) -> int:
    from crosscam.doctor import examine

    failed = []
    for works, part, finding in examine(arguments.sources, _bundles(arguments), arguments.redis):
        print(f"{'ok  ' if works else 'FAIL'}  {part:<12}  {finding}", flush=True)
        failed += [part] * (not works)
    if failed:
        raise crosscam.CrosscamError(f"not working: {', '.join(failed)}")
    return 0


def _build(arguments: Namespace) -> None:
    from crosscam_engines.backends import gpu_backend
    from crosscam_engines.models import open_model

    bundles = [open_model(folder, kind) for kind, folder in _bundles(arguments).items()]
    backend = gpu_backend()
    print(backend.description)
    for bundle in bundles:
        backend.load(bundle)
        print(f"{bundle.manifest.kind}: {backend.plans.path(bundle.manifest)}")


def _bundles(arguments: Namespace) -> "dict[Kind, Path | None]":
    return {"detector": arguments.detector, "apdr": arguments.reid, "jcm": arguments.attributes}


def _print_alert(alert: "crosscam.Alert") -> None:
    from tqdm import tqdm

    with tqdm.external_write_mode():
        print(f"Alert {_alert_line(alert)}", flush=True)


def _alert_line(alert: "crosscam.Alert") -> str:
    return f"{alert.rule}: person {alert.person} on {alert.camera} at {alert.time:.1f} s"


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _say(line: str) -> None:
    print(line, flush=True)


def _watched() -> bool:
    return sys.stderr.isatty()
