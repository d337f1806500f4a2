"""Find the good workers, then stop voting. Our own protocol, for a crowd that labels a table.

It is told no rates, and has no gold. Each pass:

1. Races newcomers, while the leaders could be bettered and the search is within its allowance.
2. Chooses a fifth more rows: mostly those of the smallest margin (Lewis and Gale 1994), and some at
   random. Rows whose labels the model denies get another opinion.
3. Has them labelled by the leaders, who overlap on some. A row in doubt goes on to other workers,
   so a crowd with no experts votes.
4. Fits the learner to every answer so far, the race's too, each weighted by its worker.

It stops at its budget, when the pool runs out, or when newer models no longer beat older ones on
the rows where they differ. It assumes that most answers are right more often than wrong.
"""

import numpy as np

from pacwire.center.crowd.steps.selectors import TaskLimit
from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.choosing import Chooser
from pacwire.center.labelling.steps.labelling import MOST_VOTES, audit, label, leaders
from pacwire.center.labelling.steps.panel import LEANING, Panel
from pacwire.center.labelling.steps.race import GOOD_ENOUGH, Search
from pacwire.center.labelling.steps.spending import out_of_labels, out_of_workers, pool_of
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.pools import PoolModel
from pacwire.protocol import CrowdNetwork, Halt, PoolSetting

GROWTH = 0.2
SMALLEST_BATCH = 20
VOTES_WHILE_SEARCHING = 2  # a good worker may yet make votes needless
HOPELESS = 10_000  # labels, after which a crowd that looks like guessing is given up
UNCONFIRMED = (
    "The crowd agrees with its leaders little more than guessers would, so it cannot show whether "
    "they are experts or a gang. Check a few labels yourself."
)


def fit(setting: PoolSetting, panel: Panel) -> PoolModel:
    rows, beliefs = panel.beliefs()
    lead = np.ptp(np.sort(beliefs)[:, -2:], axis=1)
    sample = Sample(rows, setting.labels.cast(beliefs.argmax(axis=1)))
    return setting.hypotheses.fit(sample, lead**2 + 1e-6)


def report(net: CrowdNetwork, panel: Panel) -> None:
    team = leaders(panel, net.setting, 1)
    accuracy = panel.accuracy[team].max(initial=0)
    net.report(
        auditioned=panel.met,
        selected=panel.names(team),
        leaders_accuracy=accuracy,
        voted=accuracy < GOOD_ENOUGH,
        rows=len(np.unique(panel.rows)),
    )


def is_guessing(panel: Panel) -> bool:
    """Whether even many votes leave most of their rows in doubt."""
    rows, beliefs = panel.beliefs()
    voted = np.bincount(panel.rows)[rows] >= MOST_VOTES
    return bool(
        panel.bought > HOPELESS and (beliefs[voted].max(axis=1) < 0.7).sum() > len(rows) / 2
    )


def forecast(setting: PoolSetting) -> Forecast:
    return Forecast(examples_held=setting.rows, partial=True)


@register("race-and-learn", options=TaskLimit, forecast=forecast)
def race_and_learn(net: CrowdNetwork) -> Hypothesis:
    """Race workers against each other, and have the best label the rows that matter."""
    setting = pool_of(net)
    panel = Panel(net)
    search = Search(net, panel)
    chooser = Chooser(net, panel)
    model = None
    while True:
        bought = panel.bought
        labelled = setting.rows - len(chooser.unlabelled)
        size = max(SMALLEST_BATCH, 2 * setting.classes, round(GROWTH * labelled))
        with net.phase("race"):
            searching = search.go_on(chooser.unlabelled, size, model)
        rows = net.rng.permutation(np.union1d(chooser.new_rows(size), chooser.old_rows(size)))
        with net.phase("label"):
            label(net, panel, rows, VOTES_WHILE_SEARCHING if searching else MOST_VOTES)
            audit(net, panel, to_the_end=chooser.has_levelled_off())
        model = fit(setting, panel)
        chooser.adopt(model)
        net.checkpoint(model)
        report(net, panel)

        if net.labels_left < 1:
            if panel.backing < 0:
                net.note("The crowd does not back its leaders, who may be a gang. Buy more labels.")
            raise out_of_labels(model)
        if is_guessing(panel):
            raise Halt("infeasible", "The workers agree little better than guessers would.", model)
        if panel.bought == bought and len(chooser.unlabelled):
            raise out_of_workers(model)
        settled = panel.is_backed and not searching and chooser.has_levelled_off()
        if settled or panel.bought == bought:
            if panel.backing < LEANING:
                net.note(UNCONFIRMED)
            return model
