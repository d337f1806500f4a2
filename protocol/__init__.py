"""The message layer: everything that crosses between parties is encoded, priced and recorded."""

from pacwire.protocol.board import Replies, Shared
from pacwire.protocol.channel import Halt
from pacwire.protocol.crowd import CrowdNetwork
from pacwire.protocol.fields import Rounded, UpTo
from pacwire.protocol.ledger import CENTER, Cost, Ledger
from pacwire.protocol.messages import message
from pacwire.protocol.network import Network
from pacwire.protocol.player import Exam, Player
from pacwire.protocol.recorded import RecordedNetwork
from pacwire.protocol.setting import CrowdSetting, RecordedSetting, Setting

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
    "RecordedNetwork",
    "RecordedSetting",
    "Replies",
    "Rounded",
    "Setting",
    "Shared",
    "UpTo",
    "message",
]
