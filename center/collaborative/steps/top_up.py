"""Learning one mixture after another from players who hold rows of a table.

A fresh sample would only repeat rows that are already on the board. So each player tops up what it
has posted to its new quota, and ERM runs on everything posted so far. No row is sent twice.
"""

from collections.abc import Mapping

from pacwire.center.collaborative.steps.mixture import (
    Examples,
    Mixture,
    MixtureLearner,
    erm,
    learn_mixture,
)
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import Network, Player, Replies, Setting, Shared, message


@message
class TopUp:
    mixture: Shared[Mixture]

    def answer(self, me: Player) -> Examples:
        posted = me.memory.get("posted", 0)
        quota = me.setting.supply.at_most(me.id, me.read(self.mixture).quota(me.setting, me.id))
        me.memory["posted"] = max(posted, quota)
        return Examples(me.draw(max(0, quota - posted)))


class GrowingSample:
    """A mixture learner for one trial. It remembers the earlier posts."""

    def __init__(self) -> None:
        self._posts: list[Replies[Examples]] = []

    def learn(self, net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
        with net.phase("learn"):
            self._posts.append(net.broadcast(TopUp(mixture), to=net.read(mixture).players))
        return net.share(erm_on_all, *self._posts)


def erm_on_all(setting: Setting, *rounds: Mapping[int, Examples]) -> Hypothesis:
    samples = {i: [posts[i].sample for posts in rounds if i in posts] for i in range(setting.k)}
    return erm(setting, {i: Examples(Sample.join(own)) for i, own in samples.items() if own})


def choose_learner(setting: Setting) -> MixtureLearner:
    """Players with a table top up their posts, and players with a distribution draw afresh."""
    return GrowingSample().learn if setting.rows else learn_mixture
