"""The rehearsal's sorting of packets, on which the manual's figures rest."""

import runpy
import struct

import pytest
from helpers import ROOT

traffic = runpy.run_path(ROOT / "deploy" / "rehearsal" / "traffic.py")


def frame(ports, kind=b"\x08\x00", ip_words=5):
    ip_header = bytes([0x40 + ip_words, *8 * [0], 6]).ljust(4 * ip_words, b"\0")
    return bytes(12) + kind + ip_header + struct.pack("!HH", *ports)


@pytest.mark.parametrize(
    ("given", "purpose"),
    [
        (frame((40000, 10002)), "calls"),
        (frame((19999, 40000), ip_words=6), "calls"),
        (frame((40000, 6381)), "calls"),
        (frame((6379, 40000)), "upkeep"),
        (frame((40000, 10002), kind=b"\x08\x06"), "upkeep"),
    ],
)
def test_a_packet_is_a_call_if_a_worker_or_the_object_manager_has_either_end(given, purpose):
    assert traffic["purpose_of"](traffic["tcp_ports"](given)) == purpose
