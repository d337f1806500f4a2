"""`uniform-sample`, with numbers cut into a few levels and rows entropy-coded.

Models learn from what was decoded. Posted rows are coarse, but not private.
"""

from pacwire.center.federated.steps.levels import Coding
from pacwire.center.federated.steps.passes import forecast, post_in_passes
from pacwire.center.federated.uniform_sample import SAMPLING
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Shared


@register("coded-sample", options=Coding, forecast=forecast)
def coded_sample(net: Network) -> Shared[Hypothesis]:
    """Post a growing random sample, in few bits a row."""
    return post_in_passes(net, SAMPLING._replace(coded=True))
