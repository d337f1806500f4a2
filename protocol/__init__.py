"""The message layer: everything that crosses between parties is encoded, priced and recorded."""

from pacwire.protocol.channel import Halt
from pacwire.protocol.collaborative.board import Replies, Shared
from pacwire.protocol.collaborative.bulk import CodedRows
from pacwire.protocol.collaborative.fields import Rounded, Signed, UpTo
from pacwire.protocol.collaborative.messages import message
from pacwire.protocol.collaborative.network import Network
from pacwire.protocol.collaborative.player import Exam, Player
from pacwire.protocol.collaborative.setting import Setting, SitesSetting
from pacwire.protocol.crowds.crowd import CrowdNetwork
from pacwire.protocol.crowds.recorded import RecordedNetwork
from pacwire.protocol.crowds.setting import CrowdSetting, PoolSetting, RecordedSetting
from pacwire.protocol.ledger import CENTER, Cost, Ledger
from pacwire.protocol.options import ProtocolOptions
from pacwire.protocol.privacy.mechanisms import GaussianSum, Released

__all__ = [
    "CENTER",
    "CodedRows",
    "Cost",
    "CrowdNetwork",
    "CrowdSetting",
    "Exam",
    "GaussianSum",
    "Halt",
    "Ledger",
    "Network",
    "Player",
    "PoolSetting",
    "ProtocolOptions",
    "RecordedNetwork",
    "RecordedSetting",
    "Released",
    "Replies",
    "Rounded",
    "Setting",
    "Shared",
    "Signed",
    "SitesSetting",
    "UpTo",
    "message",
]
