"""Assumptions that several collaborative protocols make. Each is checked before a run."""

from pacwire.center.assumptions import Assumption, HiddenAssumption
from pacwire.center.printed import is_printed

HONEST = HiddenAssumption(
    "no player is an adversary",
    lambda setting, truth: not truth.adversaries,
    "Its guarantee is for honest players, and does not cover adversaries. Try robust.",
)
ONE_TARGET = HiddenAssumption(
    "one hypothesis is accurate for every player",
    lambda setting, truth: not truth.conflicting,
    "Its guarantee needs one hypothesis that is accurate for every player. Try on-demand.",
)
TWO_CLASSES = Assumption(
    "there are two classes",
    lambda setting: setting.classes == 2,
    lambda setting: (
        f"Boosting is for two classes, and here there are {setting.classes:,}. Use --positive to "
        "learn one class against the rest, or choose another protocol."
    ),
    required=True,
)

PRINTED_NEEDS_A_FORMULA = Assumption(
    "with options.as_printed, sample sizes come from a formula",
    lambda setting: not (is_printed(setting) and setting.options.sizes == "doubling"),
    "The printed algorithms take their sample sizes from a formula, and never double them. With "
    "options.as_printed, set options.sizes to 'practical'.",
    required=True,
)
PRINTED_NEEDS_CLEAN_LABELS = Assumption(
    "with options.as_printed, labels have no noise",
    lambda setting: not (is_printed(setting) and setting.worst_noise),
    "As printed, its samples are too small under label noise, so it may miss ε more often than "
    "δ allows.",
)
