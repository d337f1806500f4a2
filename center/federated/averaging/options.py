"""The options of federated averaging, and their defaults.

With a user's model the defaults are those of the papers. The built-in network is there to save
bits on a table, so it compresses in both directions and predicts with a running mean.
"""

from typing import Annotated, Any

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from pacwire.learning.models.trainable import BATCH_SIZE
from pacwire.protocol import ProtocolOptions, SitesSetting
from pacwire.protocol.compression.compressors import (
    QSGD,
    USUAL_KEPT,
    USUAL_QSGD_LEVELS,
    Compressor,
    Float32,
    FourBit,
    SparseSigns,
    TopK,
)
from pacwire.protocol.options import Count, PositiveCount

ROUNDS = 60
EPOCHS = 4
MOST_EXAMPLES = 16_000  # that a site trains on in a round, unless `epochs` is set
COMPRESSORS = ("float32", "4-bit", "sparse", "top-k", "qsgd")


class NamedCompressor:
    """A compressor that was given as an object. Results record it by a `name` for its settings."""

    def __init__(self, compressor: Compressor, name: str) -> None:
        self.compressor = compressor
        self.name = name

    def __repr__(self) -> str:
        return self.name


def _require_compressor(given: Any) -> Any:
    is_name = isinstance(given, str) and given in COMPRESSORS
    if not (is_name or isinstance(given, NamedCompressor | None)):
        names = ", ".join(map(repr, COMPRESSORS))
        raise PydanticCustomError(
            "compressor", f"should be {names}, FILE.py:NAME, or an object with encode and decode"
        )
    return given


CompressorOption = Annotated[Any, AfterValidator(_require_compressor)]


class FedAvgOptions(ProtocolOptions):
    rounds: PositiveCount | None = Field(
        default=None, description=f"rounds of averaging; by default {ROUNDS}"
    )
    clients: PositiveCount | None = Field(
        default=None, description="sites drawn at random for each round; by default all"
    )
    epochs: PositiveCount | None = Field(
        default=None,
        description="passes over a site's rows in a round; by default 4, up to 16,000 rows in all",
    )
    local_steps: PositiveCount | None = Field(
        default=None, description="steps that each site takes in a round, instead of epochs"
    )
    batch_size: PositiveCount = Field(default=BATCH_SIZE, description="rows in each step")
    rate: Annotated[float, Field(gt=0)] | None = Field(
        default=None, description="the sites' learning rate; by default 0.3, or 0.05 with --model"
    )
    update: CompressorOption = Field(
        default=None,
        description="what sites send: float32, 4-bit, sparse, top-k, qsgd or FILE.py:NAME; "
        "by default sparse, or float32 with --model",
    )
    downlink: CompressorOption = Field(
        default=None,
        description="what the center sends; by default as update, or float32 with --model",
    )
    kept: float = Field(
        default=USUAL_KEPT, gt=0, le=1, description="the share that top-k and sparse send"
    )
    qsgd_levels: PositiveCount = Field(default=USUAL_QSGD_LEVELS, description="levels of qsgd")
    error_feedback: bool | None = Field(
        default=None, description="carry what compression lost forward; by default, if it is biased"
    )
    running_mean: bool | None = Field(
        default=None,
        description="predict with a running mean of the models; by default only without --model",
    )
    checkpoint_every: PositiveCount = Field(
        default=1, description="rounds between the points of the curve"
    )
    hidden: Count | None = Field(
        default=None, description="hidden units; by default 16, or 64 for more than 10 classes"
    )


def uplink_compressor(setting: SitesSetting) -> Compressor:
    options = FedAvgOptions.of(setting)
    usual = "sparse" if setting.model is None else "float32"
    return _compressor(usual if options.update is None else options.update, options)


def downlink_compressor(setting: SitesSetting) -> Compressor:
    options = FedAvgOptions.of(setting)
    if options.downlink is not None:
        return _compressor(options.downlink, options)
    return uplink_compressor(setting) if setting.model is None else Float32()


def _compressor(chosen: Any, options: FedAvgOptions) -> Compressor:
    match chosen:
        case "float32":
            return Float32()
        case "4-bit":
            return FourBit()
        case "sparse":
            return SparseSigns(options.kept)
        case "top-k":
            return TopK(options.kept)
        case "qsgd":
            return QSGD(options.qsgd_levels)
    given: Compressor = chosen.compressor
    return given
