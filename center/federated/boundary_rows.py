"""Post only the rows near the model's boundary, coded in a few bits each.

After Daumé, Phillips, Saha and Venkatasubramanian (2012), with the margin sampling of Scheffer,
Decomain and Wrobel (2001).

1. Post a uniform sample. Everybody fits trees to the board.
2. Each site reports its mistakes on check rows, which are never posted, and how many of its rows
   lie near the boundary. The mistakes choose the learner, and expose a site that lies.
3. The sites post a quarter as many rows again, each its share of the nearest. Go to 2.

Where classes overlap, boundary rows are mostly noise and progress stalls. Half of each batch is
then uniform. It stops after six passes without progress, or one once it has spent a tenth of what
all the rows would cost, or with half of them posted. Posted rows are coarse, but not private.
"""

from pacwire.center.federated.steps.levels import Coding
from pacwire.center.federated.steps.passes import Schedule, forecast, post_in_passes
from pacwire.center.federated.steps.standing import Standing
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Shared

STALLED = 2  # passes without progress


def uniform_share(standing: Standing) -> float:
    return 1 / 2 if standing.idle_passes() >= STALLED else 0


@register("boundary-rows", options=Coding, forecast=forecast)
def boundary_rows(net: Network) -> Shared[Hypothesis]:
    """Post the coded rows that lie nearest the model's boundary."""
    schedule = Schedule(
        coded=True,
        first=max(100, 10 * net.setting.classes),
        growth=1 / 4,
        patience=6,
        most_rows=1 / 2,
        thrift=1 / 10,
        uniform_share=uniform_share,
    )
    return post_in_passes(net, schedule)
