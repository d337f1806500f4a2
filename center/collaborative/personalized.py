"""Personalized learning: Algorithm 4 of Heinecke (2020), after Blum et al. (2017).

Algorithm 2 is the case without noise. The thesis prints, with δ′ = δ/(2 log k):

    N = all k players
    for j = 1, ..., ⌈log k⌉:
        1. Draw m(ε/4, δ′, η̄) examples from the uniform mixture of N, whose mean noise is η̄.
        2. Let h be the hypothesis with the fewest mistakes on them (ERM).
        3. Let G be the players in N for whom h passes CN-TEST.
        4. The players in G keep h, and leave N.

If h has error ε/4 on the mixture, fewer than half of N can have error above ε/2. So each pass
removes at least half of the players.

With `options.as_printed`, exactly that runs, and all of it is in this file. By default, steps 1 to
3 are replaced by `learn_mixture` and `CNTest`, which correct two sample sizes that are too small
under noise. The default also plans R = ⌊log₂(k + 1)⌋ passes. If players are left after those, each
further pass doubles the sample and halves δ′, up to `options.max_passes`.

Guarantee, by default: with probability 1 − δ, every accepted classifier has error at most ε,
whatever the sample sizes. With proved sizes it also ends within R passes.
Cost: at most R·(m(ε/4, δ/2R, η) + k) examples sent, and one bit for each test.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from pacwire.center.assumptions import Assumption
from pacwire.center.collaborative.steps import assumptions
from pacwire.center.collaborative.steps.cn_test import (
    ROUNDING,
    VALID_TEST,
    CNTest,
    PassOptions,
    Verdict,
    cn_test,
    forecast_tests,
)
from pacwire.center.collaborative.steps.mixture import (
    Examples,
    Mixture,
    MixtureLearner,
    forecast_mixture,
    forecast_sample,
)
from pacwire.center.collaborative.steps.top_up import choose_learner
from pacwire.center.forecast import Forecast
from pacwire.center.printed import AsPrinted, is_printed, report_printed
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import Network, Player, Setting, Shared, message


class PersonalizedOptions(PassOptions, AsPrinted):
    """The options that `personalize` reads. Declare them when you register a variant."""


# The loop, which Algorithms 7 and 8 share.


def personalize(
    net: Network, learn: MixtureLearner | None = None, test: type[CNTest] | None = None
) -> None:
    """Run the loop of Algorithm 4, optionally with another learner or another test.

    The players keep their classifiers, so nothing is returned. The result's `details` give the
    number of `passes`, and the number of `active_players` in each.

    Args:
        net: The center's network.
        learn: Steps 1 and 2, as a function like `learn_mixture`. By default, Algorithm 4's.
        test: Step 3, as a subclass of `CNTest`. By default, Algorithm 4's.

    Example:
        >>> from pacwire.center.steps import learn_mixture, personalize
        >>> def variant(net):
        ...     personalize(net, learn=learn_mixture)
        >>> pacwire.run("blocks", protocols=variant, backend="inprocess").results[0].details
        {'passes': 2, 'active_players': [64, 2]}
    """
    if is_printed(net.setting):
        how = "⌈log₂ k⌉ passes at most"
        how += "" if learn else "; samples sized by the mean noise rate"
        how += "" if test else "; the thesis's size for CN-TEST"
        report_printed(net, how)
        learn, test = learn or learn_as_printed, test or PrintedCNTest
    else:
        learn, test = learn or choose_learner(net.setting), test or CNTest

    mixture = net.share(first_pass)  # N = all k players
    active_players = []
    while players := net.read(mixture).weights:
        active_players.append(len(players))
        net.report(passes=len(active_players), active_players=active_players)
        h = learn(net, mixture)  # steps 1 and 2
        verdicts = cn_test(net, mixture, h, test)  # step 3
        mixture = net.share(next_pass, mixture, verdicts)  # step 4

    if players_who_reject(verdicts) and len(active_players) == pass_limit(net.setting):
        remedy = "" if is_printed(net.setting) else " Raise options.max_passes."
        net.note(f"The passes ran out before every player had accepted a classifier.{remedy}")


def first_pass(setting: Setting) -> Mixture:
    """Give the uniform mixture of all the players, which the first pass learns to ε/4 and δ′.

    Args:
        setting: What every party knows. `net.share(first_pass)` passes it in.

    Returns:
        The mixture.

    Example:
        >>> from pacwire.center.steps import first_pass
        >>> def look(net):
        ...     net.report(epsilon=net.read(net.share(first_pass)).epsilon)
        >>> pacwire.run("blocks", protocols=look, backend="inprocess").results[0].details
        {'epsilon': 0.0125}
    """
    return _mixture_of(setting, range(setting.k), number=1)


def next_pass(setting: Setting, last: Mixture, verdicts: Mapping[int, Verdict]) -> Mixture:
    """Step 4: the mixture of the players who rejected. It is empty if the loop is to end."""
    left = players_who_reject(verdicts)
    out_of_rows = not is_printed(setting) and last.exhausts(setting, left)
    give_up = last.number == pass_limit(setting) or out_of_rows
    return _mixture_of(setting, () if give_up else left, last.number + 1)


def _mixture_of(setting: Setting, players: Iterable[int], number: int) -> Mixture:
    extra_passes = max(0, number - planned_passes(setting))
    doublings = number - 1 if setting.options.sizes == "doubling" else extra_passes
    return Mixture(
        number=number,
        weights=dict.fromkeys(players, 1),
        epsilon=setting.epsilon / 4,
        delta=pass_delta(setting) / 2**extra_passes,
        scale=2**doublings,
    )


def players_who_reject(verdicts: Mapping[int, Verdict]) -> list[int]:
    return [player for player, verdict in verdicts.items() if not verdict.passed]


def planned_passes(setting: Setting) -> int:
    """R: the number of passes that suffices if each removes more than half of the players."""
    k = setting.k
    return max(1, math.ceil(math.log2(k))) if is_printed(setting) else math.floor(math.log2(k + 1))


def pass_limit(setting: Setting) -> int:
    return planned_passes(setting) if is_printed(setting) else PassOptions.of(setting).max_passes


def pass_delta(setting: Setting) -> float:
    """δ′: the probability with which one pass's learning may fail, and likewise its tests."""
    passes = max(1, math.log2(setting.k)) if is_printed(setting) else planned_passes(setting)
    return setting.delta / (2 * passes)


# Steps 1 to 3, as printed.


def printed_sample_size(setting: Setting, mixture: Mixture) -> int:
    """m(ε/4, δ′, η̄), where η̄ is the mean noise rate of the mixture."""
    total = mixture.total_weight
    mean_noise = math.fsum(w / total * setting.noise[i] for i, w in mixture.weights.items())
    return setting.sample_size(mixture.epsilon, mixture.delta, mean_noise)


@message
class DrawPrintedShare:
    """Step 1. As in Theorem 39, each player draws and broadcasts its share of the m examples."""

    mixture: Shared[Mixture]
    m: Shared[int]

    def answer(self, me: Player) -> Examples:
        return Examples(me.draw(me.read(self.mixture).share_of(me.read(self.m), me.id)))


def printed_erm(setting: Setting, posts: Mapping[int, Examples]) -> Hypothesis:
    """Step 2. Every mistake counts the same, however noisy its player."""
    return setting.hypotheses.fit(Sample.join(post.sample for post in posts.values()))


def learn_as_printed(net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
    m = net.share(printed_sample_size, mixture)
    with net.phase("learn"):
        sample = net.broadcast(DrawPrintedShare(mixture, m), to=net.read(mixture).players)
    return net.share(printed_erm, sample)


@message
class PrintedCNTest(CNTest):
    """Step 3. Here `alpha` is δ′/|N|, and the constant 32 is that of Lemma 29."""

    def accepts(self, me: Player, h: Hypothesis, epsilon: float, alpha: float) -> bool:
        eta = me.eta
        size = math.ceil(32 * math.log(1 / alpha) / (epsilon * (1 - 2 * eta)))  # T_i
        exam = me.examine(h)
        exam.draw(size)
        return exam.mistakes <= size * (eta + 3 * epsilon / 4 * (1 - 2 * eta)) + ROUNDING


# What it should cost, and what it assumes.


def forecast_passes(
    setting: Setting,
    forecast_learner: Callable[[Setting, Mixture], Forecast],
    level_factor: float = 1,
) -> Forecast:
    """R passes. If the players halve in each, a player takes part in two of them on average.

    The tests run at `level_factor` times their usual level.
    """
    mixture = first_pass(setting)
    passes = planned_passes(setting)
    passes_per_player = min(2, passes)
    learning = forecast_learner(setting, mixture)
    alpha = level_factor * mixture.delta / setting.k
    form = "printed" if is_printed(setting) else None
    testing = forecast_tests(setting, setting.epsilon, alpha, form)
    return Forecast(
        examples_drawn=passes * learning.examples_drawn + passes_per_player * testing,
        examples_sent=passes * learning.examples_sent,
        other_bits=passes_per_player * (learning.other_bits + setting.k),
        examples_held=learning.examples_held,
    )


def forecast_printed_mixture(setting: Setting, mixture: Mixture) -> Forecast:
    m = printed_sample_size(setting, mixture)
    return forecast_sample(setting, sum(mixture.share_of(m, i) for i in mixture.players))


def forecast(setting: Setting) -> Forecast:
    if is_printed(setting):
        return forecast_passes(setting, forecast_printed_mixture)
    most = forecast_passes(setting, forecast_mixture)
    repeats = max(0, most.examples_sent - setting.supply.total)  # no row of a table is sent twice
    return replace(
        most,
        examples_drawn=most.examples_drawn - repeats,
        examples_sent=most.examples_sent - repeats,
    )


LOOP_ASSUMPTIONS = (
    assumptions.HONEST,
    assumptions.ONE_TARGET,
    VALID_TEST,
    assumptions.PRINTED_NEEDS_A_FORMULA,
    assumptions.PRINTED_NEEDS_CLEAN_LABELS,
    Assumption(
        "with options.as_printed, there are at least two players",
        lambda setting: not is_printed(setting) or setting.k > 1,
        "As printed, the algorithm makes ⌈log k⌉ passes, which is none for one player. Add "
        "players, or leave options.as_printed off.",
        required=True,
    ),
)


@register("personalized", options=PersonalizedOptions, forecast=forecast, assumes=LOOP_ASSUMPTIONS)
def personalized(net: Network) -> None:
    """Players who accept the shared classifier keep it; the rest repeat (Algorithms 2 and 4)."""
    personalize(net)
