"""A matcher and its rules on a real Redis, fed by hand."""

from crosscam.alerts.rules import parse_rules
from crosscam.identity.ledger import Ledger
from crosscam.runtime.matching import Matching
from crosscam.site.settings import RuleSettings, Site
from crosscam_engines.vocabulary import STANDARD
from support import GENERATION, RED

SETTLED = 125  # seconds after which a tracklet is stored, however quiet the site


class Matched:
    def __init__(self, store, site=None):
        self.store, self.ledger, self.alerts = store, Ledger(), []
        self.site = site or Site({}, {"red": RuleSettings(RED)})
        store.generations.write(store.client, {GENERATION.id: GENERATION})
        self.restart()

    def restart(self):
        self.matching = Matching(self.store, GENERATION, self.store.transaction)
        self.matching.configure(self.site)
        self.matching.alerting.rules, self.gallery = parse_rules(self.site, STANDARD), self.matching.gallery

    def order(self, now, order):
        assert self.gallery.orders.give(order, patience=0) is None
        self.ledger.record((step := self.matching.obey(now)).events)
        return step

    def tell(self, now, *sightings):
        self.gallery.sightings.publish(sightings)
        step = self.matching.step(now)
        self.ledger.record(step.events)
        self.alerts += step.raised

    def who(self, camera, tracklet):
        person = self.ledger.person((camera, tracklet))
        assert person
        return person

    def standing(self):
        return [alert for _, alert in self.store.alerts.scan() if not alert.superseded]

    def stored(self):
        self.matching.step(0, last=True)
        return dict(self.gallery)
