"""Rules. Addresses go in whole and come out as scheme and host, and only an admin changes them."""

import msgspec
from fastapi import APIRouter, Response
from msgspec.structs import replace

from crosscam.addresses import public_form
from crosscam.alerts.rules import Rule
from crosscam.api.context import Context, Operator, require
from crosscam.api.entries import Changes, check_room, existing, patched
from crosscam.api.replies import Json, Page, described, reply
from crosscam.site.reading import read_rule
from crosscam.site.settings import MAX_RULES, RuleSettings, Sink
from crosscam.store.purging import ask_for_purge
from crosscam.store.tokens import Holder


class Backlog(msgspec.Struct):
    sink: Sink
    waiting: int
    problem: str


class ShownRule(RuleSettings, frozen=True, kw_only=True):
    name: str
    when: str | None
    webhook: str | None
    signed: bool = False
    problem: str | None = None  # why it cannot alert
    failing: list[Backlog] = msgspec.field(default_factory=list)


def routes(context: Context) -> APIRouter:
    router, settings, deliveries = APIRouter(prefix="/rules"), context.settings, context.store.deliveries

    def put(caller: Holder, name: str, rule: RuleSettings) -> None:
        before = settings.rules.get(name) or RuleSettings()
        if (rule.sinks, rule.secret) != (before.sinks, before.secret):
            require(caller, "admin", "changing where alerts are sent")
        Rule(name, rule, settings.site, context.vocabulary).check_places()
        if rule.person and rule.person != before.person:
            context.person(rule.person)
        if rule.photo and rule.photo != before.photo:
            context.photo_reader().people_in(rule.photo)
        check_room(settings.rules, name, MAX_RULES)
        asked = msgspec.to_builtins(rule.conditions) | ({"photo": "given"} if rule.photo else {})
        context.audit.note(caller.name, "watch", f"{name}: {msgspec.json.encode(asked).decode()}")
        settings.set_rule(name, rule)

    @router.get("", **described(Page[ShownRule]))
    def rules() -> Response:
        problems = {name: text for one in context.status.reports.all().values() for name, text in one.problems.items()}
        failing: dict[str, list[Backlog]] = {}
        for lane, problem in deliveries.lanes().items():
            if problem:
                failing.setdefault(lane.rule, []).append(Backlog(lane.sink, deliveries.count(lane), problem))
        items = []
        for name, rule in sorted(settings.rules.all().items()):
            fields = msgspec.structs.asdict(replace(rule, secret=None))
            fields |= {sink: public_form(address) for sink, address in rule.sinks.items()}
            fields |= {"signed": bool(rule.secret), "problem": problems.get(name), "failing": failing.get(name, [])}
            items.append(ShownRule(name=name, **fields))
        return reply(Page(items))

    @router.put("/{name:path}", **described(body=RuleSettings))
    def put_rule(caller: Operator, name: str, body: Json) -> None:
        """The body is a rule as in site.yaml, with a photo in base64."""
        put(caller, name, read_rule(name, body, "rule"))

    @router.patch("/{name:path}", **described(body=Changes))
    def patch_rule(caller: Operator, name: str, body: Json) -> None:
        """Replaces the keys that are given; null removes one."""
        before = existing(settings.rules, name)
        rule = read_rule(name, patched(before, body), "rule")
        put(caller, name, rule if "photo" in body else replace(rule, photo=before.photo))

    @router.delete("/{name:path}", **described())
    def delete_rule(caller: Operator, name: str) -> None:
        rule = existing(settings.rules, name)
        context.audit.note(caller.name, "delete rule", name)
        settings.set_rule(name, None)
        if rule.photo:
            ask_for_purge(context.store, context.store.client)

    return router
