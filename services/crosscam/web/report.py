"""report.html: one page that needs no other file, and runs no script."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from crosscam.colors import person_color
from crosscam.identity.visits import LEAVING_GAP, joined
from crosscam.output.results import Result
from crosscam.store.gallery import Gallery
from crosscam_engines.vocabulary import UNKNOWN


def write_report(path: Path, result: Result, people: Gallery) -> None:
    """Crops and visits are read from `people` as the page is written, so they are never all in memory."""
    pages = Environment(
        loader=PackageLoader("crosscam.web", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(
        clock=clock,
        color=lambda person: "#{:02x}{:02x}{:02x}".format(*person_color(person)),
        inline=lambda portrait: f"data:image/jpeg;base64,{b64encode(portrait.jpeg).decode()}",
        share=lambda seconds: f"{100 * seconds / (result.duration or 1):.2f}%",
    )
    alerted: dict[int, list[str]] = {}
    for alert in result.alerts:
        alerted.setdefault(alert.person, []).append(alert.rule)
    pages.get_template("report.html").stream(
        result=result,
        people=people,
        zip=zip,
        alerted=alerted,
        path_of=lambda profile: joined(profile.visits, LEAVING_GAP),
        unknown=UNKNOWN,
    ).dump(str(path), encoding="utf-8", errors="replace")


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
