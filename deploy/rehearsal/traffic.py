"""What crosses a host's link, by the link's own counters and connection by connection."""

import socket
import struct
import threading
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

HEAD_PORT = 6379
NODE_MANAGER_PORT = 6380
OBJECT_MANAGER_PORT = 6381
WORKER_PORTS = range(10002, 20000)  # Ray's default. Drivers listen on these too.
ALL_PROTOCOLS = 3
FORCE_RECEIVE_BUFFER = 33  # SO_RCVBUFFORCE
ETHERNET_HEADER = 14
IPV4 = b"\x08\x00"


@dataclass
class Traffic:
    """Bytes on one link, with their Ethernet, IP and TCP headers."""

    sent: int = 0
    received: int = 0
    by_purpose: Counter = field(default_factory=Counter)


def tcp_ports(frame):
    packet = frame[ETHERNET_HEADER:]
    if frame[12:14] != IPV4 or packet[9] != socket.IPPROTO_TCP:
        return ()
    ip_header = 4 * (packet[0] & 15)
    return struct.unpack_from("!HH", packet, ip_header)


def purpose_of(ports):
    """Calls go to workers, and their large arguments and results through the object manager."""
    is_call = any(port == OBJECT_MANAGER_PORT or port in WORKER_PORTS for port in ports)
    return "calls" if is_call else "upkeep"


@contextmanager
def watch(host):
    """Yield a `Traffic`, which is complete when the block ends."""
    traffic = Traffic()
    ended = threading.Event()

    def count_frames(tap):
        while True:
            try:
                frame = tap.recv(2**17)
            except TimeoutError:
                if ended.is_set():
                    return
                continue
            traffic.by_purpose[purpose_of(tcp_ports(frame))] += len(frame)

    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as tap:
        tap.setsockopt(socket.SOL_SOCKET, FORCE_RECEIVE_BUFFER, 2**28)
        tap.settimeout(0.02)
        tap.bind((host.name, ALL_PROTOCOLS))
        sent, received = host.link_bytes()
        (counter := threading.Thread(target=count_frames, args=[tap])).start()
        try:
            yield traffic
        finally:
            ended.set()
            counter.join()
        sent_after, received_after = host.link_bytes()
    traffic.sent = sent_after - sent
    traffic.received = received_after - received
