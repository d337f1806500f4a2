"""What is checked before any of the averaging protocols runs."""

from pacwire.center.assumptions import Assumption
from pacwire.center.federated.averaging.model import model_of
from pacwire.center.federated.averaging.options import (
    FedAvgOptions,
    downlink_compressor,
    uplink_compressor,
)
from pacwire.center.forecast import Forecast
from pacwire.learning.models.preprocessing import count_inputs
from pacwire.protocol import SitesSetting
from pacwire.protocol.compression.updates import fault_of, uses_feedback

COPIES_IN_FLIGHT = 40  # of the weights: at the center, in training, and on their way between


def forecast(setting: SitesSetting, copies_at_each_site: int = 0) -> Forecast:
    """Only memory is forecast. A site with error feedback keeps what its compressor lost."""
    feedback = FedAvgOptions.of(setting).error_feedback
    residuals = uses_feedback(uplink_compressor(setting), feedback)
    copies = (copies_at_each_site + residuals) * setting.k + COPIES_IN_FLIGHT
    inputs = setting.total_rows * sum(map(count_inputs, setting.space.columns))
    floats = model_of(setting).size * copies + inputs
    return Forecast(examples_drawn=setting.total_rows, other_bytes_held=4 * floats, partial=True)


def _compressor_fault(setting: SitesSetting) -> str:
    model = model_of(setting)
    compressors = uplink_compressor(setting), downlink_compressor(setting)
    faults = (fault_of(each, model.size - model.buffers) for each in compressors)
    return next(filter(None, faults), "")


def _has_enough_sites(setting: SitesSetting) -> bool:
    return (FedAvgOptions.of(setting).clients or 0) <= setting.k


def _has_one_length(setting: SitesSetting) -> bool:
    options = FedAvgOptions.of(setting)
    return not (options.epochs and options.local_steps)


ASSUMPTIONS = (
    Assumption(
        "a compressor decodes from its code alone",
        lambda setting: not _compressor_fault(setting),
        _compressor_fault,
        required=True,
    ),
    Assumption(
        "there are as many sites as options.clients",
        _has_enough_sites,
        lambda setting: f"options.clients cannot be more than the {setting.k:,} sites.",
        required=True,
    ),
    Assumption(
        "local training has one length",
        _has_one_length,
        "Give options.epochs or options.local_steps, not both.",
        required=True,
    ),
    Assumption(
        "options.hidden is for the built-in network",
        lambda setting: setting.model is None or FedAvgOptions.of(setting).hidden is None,
        "options.hidden is for the built-in network, so it changes nothing with --model.",
    ),
)
