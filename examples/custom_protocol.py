"""A protocol for `blocks` in which a player posts only examples that the classifier gets wrong.

pacwire run blocks --protocol personalized --protocol examples/custom_protocol.py:run
"""

import numpy as np

from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import Network, Player, Shared, message


@message
class Mistakes:
    sample: Sample


@message
class SendMistakes:
    h: Shared[Hypothesis]

    def answer(self, me: Player) -> Mistakes:
        """Post one example of each point that h gets wrong, unless its error is below ε/4."""
        setting, h = me.setting, me.read(self.h)
        size = int(16 * np.log(setting.k / setting.delta) / setting.epsilon)
        seen = me.draw(size)
        if seen.error_of(h) > setting.epsilon / 4:
            wrong = seen[seen.mistakes_of(h)]
            return Mistakes(wrong[np.unique(wrong.points, return_index=True)[1]])
        me.keep(h)
        return Mistakes(seen[:0])


def fit(setting, *rounds):
    """Everybody computes this from the board, so the result is never sent."""
    posted = [reply.sample for replies in rounds for reply in replies.values()]
    nothing = Sample(np.zeros(0, int), np.zeros(0, bool))
    return setting.hypotheses.fit(Sample.join([nothing, *posted]))


def run(net: Network) -> None:
    rounds = []
    for player in net.players:  # in turn, so that no point is posted twice
        for _ in range(net.setting.options.max_passes):
            replies = net.broadcast(SendMistakes(net.share(fit, *rounds)), to=[player])
            if not len(replies[player].sample):
                break
            rounds.append(replies)
