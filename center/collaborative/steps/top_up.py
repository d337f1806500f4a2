"""The quota rule that a table's players bring, where fresh samples would only repeat rows.

Each player tops up what it has already posted to its new quota, and ERM runs on the whole board.
No row is sent twice, so this never sends more than `send-all`.
"""

from collections.abc import Mapping, Sequence

from pacwire.center.collaborative.steps.mixture import Examples, FreshSamples, Mixture, erm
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


class GrowingSample(FreshSamples):
    """A learner for one trial: it remembers the earlier posts."""

    def __init__(self) -> None:
        self._posts: list[Replies[Examples]] = []

    def learn(self, net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
        with net.phase("learn"):
            self._posts.append(net.broadcast(TopUp(mixture), to=net.read(mixture).weights))
        return net.share(erm_on_all, *self._posts)

    def combine(self, net: Network, members: Sequence[Shared[Hypothesis]]) -> Shared[Hypothesis]:
        """The sample only grows, so the latest hypothesis stands in for the vote."""
        return members[-1]


def erm_on_all(setting: Setting, *rounds: Mapping[int, Examples]) -> Hypothesis:
    samples = {i: [posts[i].sample for posts in rounds if i in posts] for i in range(setting.k)}
    return erm(setting, {i: Examples(Sample.join(own)) for i, own in samples.items() if own})


def new_learner(setting: Setting) -> FreshSamples:
    """A learner for one trial. Players with a table top up their posts, and others draw afresh."""
    return GrowingSample() if setting.rows else FreshSamples()
