"""Which objective applies to which kind of world."""

from pacwire.results.header import Header
from pacwire.results.objectives.base import Objective
from pacwire.results.objectives.collaboration import CollaborationObjective
from pacwire.results.objectives.labels import LabelAccuracyObjective
from pacwire.results.objectives.pac import PacObjective
from pacwire.results.objectives.pool import PoolObjective
from pacwire.results.objectives.site_files import SiteFilesObjective
from pacwire.results.objectives.sites import SitesObjective

_OBJECTIVES: dict[str, Objective] = {
    "sites": SitesObjective(),
    "site-files": SiteFilesObjective(),
    "pool": PoolObjective(),
    "table": CollaborationObjective(),
    "digits": CollaborationObjective(),
    "recorded": LabelAccuracyObjective(),
}


def objective_for(world_kind: str) -> Objective:
    """Every simulated world has the papers' objective."""
    return _OBJECTIVES.get(world_kind, PacObjective())


def objective_of(run: Header) -> Objective:
    return objective_for(run.scenario["world"]["kind"])
