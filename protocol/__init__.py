"""The message layer: everything that crosses between parties is encoded, priced and recorded."""

from pacwire.protocol.channel import Halt
from pacwire.protocol.collaborative.board import Replies, Shared
from pacwire.protocol.collaborative.fields import Rounded, UpTo
from pacwire.protocol.collaborative.messages import message
from pacwire.protocol.collaborative.network import Network
from pacwire.protocol.collaborative.player import Exam, Player
from pacwire.protocol.collaborative.setting import Setting
from pacwire.protocol.crowds.crowd import CrowdNetwork
from pacwire.protocol.crowds.recorded import RecordedNetwork
from pacwire.protocol.crowds.setting import CrowdSetting, RecordedSetting
from pacwire.protocol.ledger import CENTER, Cost, Ledger
from pacwire.protocol.options import ProtocolOptions

__all__ = [
    "CENTER",
    "Cost",
    "CrowdNetwork",
    "CrowdSetting",
    "Exam",
    "Halt",
    "Ledger",
    "Network",
    "Player",
    "ProtocolOptions",
    "RecordedNetwork",
    "RecordedSetting",
    "Replies",
    "Rounded",
    "Setting",
    "Shared",
    "UpTo",
    "message",
]
