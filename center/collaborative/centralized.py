"""Centralized learning, in which one classifier must be accurate for every player.

This is Algorithm 5 of Heinecke (2020), after Nguyen and Zakynthinou (2018) and Chen, Zhang and Zhou
(2018). Algorithm 3 is the case without noise. With t = 150⌈ln(k/δ)⌉, ε′ = ε/6 and δ′ = δ/4t:

    Give every player the weight 1.
    for j = 1, ..., t:
        1. Draw m(ε′/16, δ′, η̄) examples from the weighted mixture, whose mean noise is η̄.
        2. Let h_j be the hypothesis with the fewest mistakes on them (ERM).
        3. Every player tests h_j at ε′ with CN-FAST-TEST, which may err one time in a hundred.
        4. Double the weights of the players who reject it.
    Output the majority vote of h_1, ..., h_t.

`options.as_printed` runs exactly that. `options.constants = "printed"` keeps t, ε′ and δ′, but
corrects the sample and test sizes for noise. With proved sizes, every player's error is then at
most ε with probability 1 − δ. Both send more than `send-all` for any k below 170,000.

So the default is a practical variant. It learns to ε/4, and stops as soon as every player's test
accepts the vote. Its output is certified under any sizes, but its number of rounds is not proved.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from pydantic import Field

from pacwire.center.collaborative.personalized import (
    forecast_printed_mixture,
    learn_as_printed,
    players_who_reject,
)
from pacwire.center.collaborative.steps import assumptions
from pacwire.center.collaborative.steps.cn_test import (
    VALID_TEST,
    CNTestOptions,
    Verdict,
    forecast_tests,
    passes_test,
)
from pacwire.center.collaborative.steps.mixture import Mixture, forecast_mixture, vote
from pacwire.center.collaborative.steps.top_up import choose_learner
from pacwire.center.forecast import Forecast
from pacwire.center.printed import AsPrinted, is_printed, report_printed
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Player, Setting, Shared, message
from pacwire.protocol.options import PositiveCount

FAST_TEST_LEVEL = 0.01  # Lemma 35


class CentralizedOptions(CNTestOptions, AsPrinted):
    constants: Literal["practical", "printed"] = Field(
        default="practical",
        description="printed takes the thesis's t, ε′ and δ′, with sizes corrected for noise",
    )
    max_rounds: PositiveCount = Field(
        default=99, description="the most rounds that the practical variant takes"
    )


@message
class FastTest:
    """Step 3. Its verdict only steers the weights, so it need not be very reliable."""

    h: Shared[Hypothesis]

    def answer(self, me: Player) -> Verdict:
        epsilon = fast_test_epsilon(me.setting)
        form = _test_form(me.setting)
        return Verdict(passes_test(me, me.read(self.h), epsilon, FAST_TEST_LEVEL, form))


@message
class Certify:
    """The practical variant's test of the vote. Over all players and rounds, levels sum to δ."""

    mixture: Shared[Mixture]
    h: Shared[Hypothesis]

    def answer(self, me: Player) -> Verdict:
        h = me.read(self.h)
        j = me.read(self.mixture).number
        alpha = me.setting.delta / (me.setting.k * j * (j + 1))
        accepted = passes_test(me, h, me.setting.epsilon, alpha)
        me.keep(h, accepted=accepted)
        return Verdict(accepted)


def run_fixed_rounds(net: Network) -> Shared[Hypothesis]:
    """The algorithm of the thesis, which always takes t rounds."""
    learn = learn_as_printed if is_printed(net.setting) else choose_learner(net.setting)
    mixture = net.share(first_round)
    members = []
    for j in range(1, printed_rounds(net.setting) + 1):
        members.append(learn(net, mixture))  # steps 1 and 2
        net.report(passes=j)
        mixture = reweight_players(net, mixture, members[-1])  # steps 3 and 4
    return combine(net, members)


def run_until_certified(net: Network) -> None:
    """The practical variant. The players keep the vote that they have all accepted."""
    learn = choose_learner(net.setting)
    mixture = net.share(first_round)
    members = []
    for j in range(1, CentralizedOptions.of(net.setting).max_rounds + 1):
        members.append(learn(net, mixture))
        majority = combine(net, members)
        net.report(passes=j)
        if j % 2:  # a vote of an even number could tie
            with net.phase("certify"):
                rejecting = players_who_reject(net.broadcast(Certify(mixture, majority)))
            if not rejecting or net.read(mixture).exhausts(net.setting, rejecting):
                return
        mixture = reweight_players(net, mixture, members[-1])
    net.note("The rounds ran out before every player accepted the vote. Raise options.max_rounds.")


def reweight_players(
    net: Network, mixture: Shared[Mixture], h: Shared[Hypothesis]
) -> Shared[Mixture]:
    with net.phase("test"):
        return net.share(next_round, mixture, net.broadcast(FastTest(h)))


def combine(net: Network, members: Sequence[Shared[Hypothesis]]) -> Shared[Hypothesis]:
    """The majority vote. A table's sample only grows, so there the latest member is used."""
    sample_grows = net.setting.rows and not is_printed(net.setting)
    return members[-1] if sample_grows else net.share(vote, *members)


def first_round(setting: Setting) -> Mixture:
    weights = dict.fromkeys(range(setting.k), 1)
    if not has_fixed_rounds(setting):
        return Mixture(weights=weights, epsilon=setting.epsilon / 4, delta=setting.delta)
    delta = setting.delta / (4 * printed_rounds(setting))
    return Mixture(weights=weights, epsilon=member_epsilon(setting) / 16, delta=delta)


def next_round(setting: Setting, last: Mixture, verdicts: Mapping[int, Verdict]) -> Mixture:
    """Step 4."""
    weights = {i: weight * (1 if verdicts[i].passed else 2) for i, weight in last.weights.items()}
    scale = last.scale * (2 if setting.options.sizes == "doubling" else 1)
    return replace(last, number=last.number + 1, weights=weights, scale=scale)


def has_fixed_rounds(setting: Setting) -> bool:
    return is_printed(setting) or CentralizedOptions.of(setting).constants == "printed"


def printed_rounds(setting: Setting) -> int:
    """t, the number of rounds."""
    return 150 * math.ceil(math.log(setting.k / setting.delta))


def member_epsilon(setting: Setting) -> float:
    """ε′: if most members of the vote have at most this error, the vote has at most ε."""
    return setting.epsilon / 6


def fast_test_epsilon(setting: Setting) -> float:
    """ε′, except that the printed Algorithm 3 passes ε to its test, as our variant does."""
    is_printed_algorithm_3 = is_printed(setting) and not setting.worst_noise
    if is_printed_algorithm_3 or not has_fixed_rounds(setting):
        return setting.epsilon
    return member_epsilon(setting)


def _test_form(setting: Setting) -> str:
    return "printed" if is_printed(setting) else CentralizedOptions.of(setting).test


def forecast(setting: Setting) -> Forecast:
    """For the practical variant, assume log₂ k rounds: enough for a lone player to dominate."""
    k = setting.k
    rounds = printed_rounds(setting) if has_fixed_rounds(setting) else k.bit_length()
    certifications = 0 if has_fixed_rounds(setting) else (rounds + 1) // 2
    if is_printed(setting):
        size = forecast_printed_mixture(setting, first_round(setting)).examples_sent
        sent = rounds * size
    else:
        size = forecast_mixture(setting, first_round(setting)).examples_sent
        sent = min(rounds * size, setting.supply.total)
    fast = forecast_tests(setting, fast_test_epsilon(setting), FAST_TEST_LEVEL, _test_form(setting))
    certifying = forecast_tests(setting, setting.epsilon, setting.delta / (k * rounds**2))
    return Forecast(
        examples_drawn=sent + rounds * fast + certifications * certifying,
        examples_sent=sent,
        other_bits=(rounds + certifications) * k,
        examples_held=size,
    )


@register(
    "centralized",
    options=CentralizedOptions,
    forecast=forecast,
    assumes=[
        assumptions.HONEST,
        assumptions.ONE_TARGET,
        VALID_TEST,
        assumptions.PRINTED_NEEDS_A_FORMULA,
        assumptions.PRINTED_NEEDS_CLEAN_LABELS,
    ],
)
def centralized(net: Network) -> Shared[Hypothesis] | None:
    """Learn one classifier that is accurate for every player (Algorithms 3 and 5)."""
    if is_printed(net.setting):
        report_printed(net, "150⌈ln(k/δ)⌉ rounds, with the thesis's sample and test sizes")
    variant = run_fixed_rounds if has_fixed_rounds(net.setting) else run_until_certified
    return variant(net)
