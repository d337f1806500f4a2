"""The option that runs each of the papers' algorithms exactly as it is printed."""

from pydantic import Field

from pacwire.protocol import ProtocolOptions


class AsPrinted(ProtocolOptions):
    """Options of a protocol that comes from one of the papers. Subclass it to add more.

    By default such a protocol corrects the paper's errors and uses cheaper constants. With
    `as_printed`, it uses the paper's own sample sizes, tests, constants and number of rounds,
    even where those are wrong or expensive.
    """

    as_printed: bool = Field(
        default=False, description="use the paper's own sizes, tests, constants and rounds"
    )
