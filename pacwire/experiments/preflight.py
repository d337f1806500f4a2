"""Everything that can be refused, or warned about, before any work is spent."""

from pacwire.center.forecast import Forecast
from pacwire.errors import InputError
from pacwire.experiments.catalog import Entry
from pacwire.experiments.worlds.world import require_memory
from pacwire.protocol import CrowdSetting, Setting
from pacwire.protocol.crowd import BYTES_PER_LABEL


def check_setting(setting: Setting | CrowdSetting) -> list[str]:
    """Refuse options that do not fit the world, and return any warnings."""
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


def check_cost(name: str, entry: Entry, setting: Setting | CrowdSetting) -> Forecast | None:
    """Refuse a trial that is forecast to pass a limit. One with no forecast stops there."""
    if entry.forecast is None:
        return None
    limits = setting.limits
    try:
        forecast = entry.forecast(setting)
        draws = float(max(forecast.examples_drawn, forecast.labels))
    except (OverflowError, ZeroDivisionError):
        raise InputError(f"{name} would need more draws than can be counted.") from None
    if draws > limits.draws:
        raise InputError(
            f"{name} would need about {draws:.3g} draws or labels in one trial, and the limit is "
            f"{limits.draws:.3g}. Raise epsilon or, to go ahead, limits.draws."
        )
    require_memory(limits, memory_of(forecast, setting), name)
    return forecast


def memory_of(forecast: Forecast, setting: Setting | CrowdSetting) -> float:
    examples = forecast.examples_held * setting.bytes_per_example
    return examples + forecast.labels_held * BYTES_PER_LABEL
