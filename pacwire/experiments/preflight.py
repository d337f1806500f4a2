"""Everything that can be refused, or warned about, before any work is spent."""

from collections.abc import Iterator
from contextlib import contextmanager

from pacwire.center.forecast import Forecast
from pacwire.errors import InputError
from pacwire.experiments.catalog import Entry
from pacwire.experiments.worlds.world import require_memory
from pacwire.protocol import Halt, RecordedSetting, Setting
from pacwire.protocol.market import BYTES_PER_LABEL
from pacwire.protocol.setting import AnySetting

COPIES_OF_THE_BOARD = 3  # at the center and two hosts


def check_setting(setting: AnySetting) -> list[str]:
    """Refuse options that do not fit the world, and return any warnings."""
    if isinstance(setting, RecordedSetting):
        return []
    options, hypotheses = setting.options, setting.hypotheses
    if options.sizes == "proved" and (hypotheses.log_size is None or not hypotheses.exact):
        raise InputError(
            "Proved sizes need exact ERM over a class of known size, and this learner does not "
            "offer that. Set options.sizes to 'practical' or 'doubling'."
        )
    if options.sizes == "doubling" and not (isinstance(setting, Setting) and setting.rows):
        raise InputError("options.sizes = 'doubling' is for tables. Use 'proved' or 'practical'.")
    if options.sizes != "practical" and options.multiplier != 1:
        raise InputError("options.multiplier scales practical sizes: set options.sizes to that.")
    if isinstance(setting, Setting) and options.test == "printed" and setting.worst_noise:
        return ["The printed CN-TEST is too small under noise, and can accept a bad classifier."]
    return []


def check_protocol(
    name: str, entry: Entry, setting: AnySetting
) -> tuple[Forecast | None, list[str]]:
    """The forecast and any warnings. A protocol with no forecast stops when it reaches a limit."""
    if entry.forecast is None:
        return None, []
    warnings = entry.check(setting) if entry.check else []
    forecast, limits = forecast_of(entry, setting), setting.limits
    if forecast is None or (setting.options.budget and not isinstance(setting, Setting)):
        return forecast, warnings
    draws = float(max(forecast.examples_drawn, forecast.examples_sent, forecast.labels))
    if draws > limits.draws:
        raise InputError(
            f"{name} would need about {draws:.3g} draws or labels in one trial, and the limit is "
            f"{limits.draws:.3g}. Raise epsilon or, to go ahead, limits.draws."
        )
    require_memory(limits, memory_of(forecast, setting), name)
    return forecast, warnings


def forecast_of(entry: Entry, setting: AnySetting) -> Forecast | None:
    """None too if the protocol is bound to halt, which its trials will report as a status."""
    try:
        return entry.forecast(setting) if entry.forecast else None
    except Halt:
        return None


@contextmanager
def countable(what: str) -> Iterator[None]:
    try:
        yield
    except (OverflowError, ZeroDivisionError):
        raise InputError(f"{what} would need more draws than can be counted.") from None


def memory_of(forecast: Forecast, setting: AnySetting) -> float:
    if isinstance(setting, RecordedSetting):
        return forecast.labels_held * (BYTES_PER_LABEL + 8 * setting.classes)
    examples = forecast.examples_held * setting.bytes_per_example
    posted = forecast.examples_sent * COPIES_OF_THE_BOARD * setting.example_bits / 8
    return examples + posted + forecast.labels_held * BYTES_PER_LABEL
