"""Post uniformly chosen rows at their full width, half as many again each pass.

It stops when the sites' check rows show no more progress. Posted rows are not private.
"""

from pacwire.center.federated.steps.passes import Schedule, forecast, post_in_passes
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Shared

SAMPLING = Schedule(coded=False, first=400, growth=1 / 2, patience=3)


@register("uniform-sample", forecast=forecast)
def uniform_sample(net: Network) -> Shared[Hypothesis]:
    """Post a growing random sample of rows."""
    return post_in_passes(net, SAMPLING)
