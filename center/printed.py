"""The option that runs each of the papers' algorithms exactly as it is printed."""

from pydantic import Field

from pacwire.protocol import ProtocolOptions
from pacwire.protocol.channel import Channel
from pacwire.protocol.options import HasOptions

NOTE_START = "Run as printed"


class AsPrinted(ProtocolOptions):
    """Options of a protocol that comes from one of the papers. Subclass it to add more.

    By default such a protocol corrects the paper's errors and uses cheaper constants. With
    `as_printed`, it uses the paper's own sample sizes, tests, constants and number of rounds,
    even where those are wrong or expensive.
    """

    as_printed: bool = Field(
        default=False, description="use the paper's own sizes, tests, constants and rounds"
    )


def is_printed(setting: HasOptions) -> bool:
    """Whether `options.as_printed` is set."""
    return AsPrinted.of(setting).as_printed


def report_printed(net: Channel, how: str) -> None:
    """Say in the result that this trial ran as printed, and `how` that differs from the default."""
    net.report(as_printed=True)
    net.note(f"{NOTE_START}: {how}.")
