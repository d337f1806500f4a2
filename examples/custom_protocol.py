"""A protocol for `blocks` that posts only news, and never an example that everybody has right.

pacwire run blocks --protocol personalized --protocol examples/custom_protocol.py:run
"""

import numpy as np

from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import Network, Player, Shared, message


@message
class News:
    sample: Sample


@message
class Correct:
    h: Shared[Hypothesis]

    def answer(self, me: Player) -> News:
        """Post one example of each point that h gets wrong, unless it errs on under ε/4."""
        setting, h = me.setting, me.read(self.h)
        size = int(16 * np.log(setting.k / setting.delta) / setting.epsilon)
        seen = me.draw(size)
        if seen.error_of(h) > setting.epsilon / 4:
            wrong = seen[seen.mistakes_of(h)]
            return News(wrong[np.unique(wrong.points, return_index=True)[1]])
        me.keep(h)
        return News(seen[:0])


def fit(setting, *rounds):
    """Everybody computes this from the board, so the result is never sent."""
    posted = [news.sample for replies in rounds for news in replies.values()]
    nothing = Sample(np.zeros(0, int), np.zeros(0, bool))
    return setting.hypotheses.fit(Sample.join([nothing, *posted]))


def run(net: Network) -> None:
    rounds = []
    for player in net.players:  # in turn, so that nobody posts what another has
        for _ in range(net.setting.options.max_passes):
            replies = net.broadcast(Correct(net.share(fit, *rounds)), to=[player])
            if not len(replies[player].sample):
                break
            rounds.append(replies)
