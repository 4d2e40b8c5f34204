"""The places that live CSI comes from.

Each is a generator of the bytes that a capture file of its format would hold. It yields b"" when
nothing came for a moment, and raises OSError when its connection is lost.
"""

import math
import os
import select
import socket
import stat
import termios
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

from wivi.radio.nexmon import pcap_record

Chunks = Generator[bytes, None, None]

TICK_S = 0.02
_CHUNK = 1 << 16
_CONNECT_WITHIN_S = 2.0
_RECEIVE_BUFFER = 1 << 22
_NETLINK_CONNECTOR, _NETLINK_HEADERS = 11, 36
_IWLWIFI_GROUPS = (25, 26)
"""Which one the CSI Tool's driver uses depends on the kernel's version."""
_FEITCSI_RESTART_S = 10.0


def netlink() -> Chunks:
    """The Intel 5300 in this computer."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_CONNECTOR) as connector:
        connector.bind((0, sum(1 << group - 1 for group in _IWLWIFI_GROUPS)))
        yield from connector_records(connector)


def connector_records(connector: socket.socket) -> Chunks:
    """Frames the kernel connector's messages as the records of an Intel log."""
    for message in _datagrams(connector):
        size = int.from_bytes(message[32:34], "little")  # The message itself is padded.
        record = message[_NETLINK_HEADERS:][:size]
        yield record and len(record).to_bytes(2, "big") + record


def tcp(host: str, port: int) -> Chunks:
    with socket.create_connection((host, port), _CONNECT_WITHIN_S) as connection:
        # A computer that loses power closes nothing: probes notice within 10 s.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT):
            connection.setsockopt(socket.IPPROTO_TCP, option, 2)
        yield from _stream(connection.fileno())


def nexmon_udp(host: str, port: int) -> Chunks:
    """Listens on that one address."""
    family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, socket.SOCK_DGRAM) as listener:
        listener.bind(address)
        for datagram in _datagrams(listener):
            yield datagram and pcap_record(datagram, time.monotonic())


def feitcsi_udp(host: str, port: int, command: str) -> Chunks:
    """Has `feitcsi --udp-socket` run `command`, and stops it afterwards.

    Each command makes FeitCSI delete its computer's WiFi interfaces. So silence ends the
    connection only after packets have come, and not again and again on a quiet channel.
    """
    family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, socket.SOCK_DGRAM) as server:
        server.connect(address)
        server.send(command.encode())
        heard_s = math.inf
        try:
            for datagram in _datagrams(server):
                if datagram:
                    heard_s = time.monotonic()
                elif time.monotonic() - heard_s > _FEITCSI_RESTART_S:
                    # A restarted FeitCSI has forgotten the command, and cannot say so.
                    raise TimeoutError("FeitCSI has stopped sending")
                yield datagram
        finally:
            with suppress(OSError):
                server.send(b"stop")


def serial_port(path: Path, baud: int) -> Chunks:
    import serial

    try:
        port = serial.Serial(str(path), baud, exclusive=True)
    except (ValueError, termios.error) as error:  # A baud rate that the port refuses.
        raise OSError(str(error)) from error
    with port:
        yield from _stream(port.fileno())


def pipe(path: Path) -> Chunks:
    """Also holds the writing end, so that writers may come and go."""
    descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    try:
        yield from _stream(descriptor)
    finally:
        os.close(descriptor)


def growing_file(path: Path) -> Chunks:
    """What is appended from now on: the packets already there were measured somewhere else."""
    with path.open("rb", buffering=0) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError("not a regular file")
        file.seek(0, os.SEEK_END)
        while True:
            if not (chunk := file.read(_CHUNK)):
                now = path.stat()
                if not os.path.samestat(now, os.fstat(file.fileno())) or now.st_size < file.tell():
                    raise OSError("the file was replaced or emptied")
                time.sleep(TICK_S)
            yield chunk


def _stream(descriptor: int) -> Chunks:
    while True:
        if not _readable(descriptor):
            yield b""
        elif chunk := os.read(descriptor, _CHUNK):
            yield chunk
        else:
            raise ConnectionError("the other end has closed the connection")


def _datagrams(receiver: socket.socket) -> Chunks:
    receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER)
    while True:
        yield receiver.recv(_CHUNK) if _readable(receiver.fileno()) else b""


def _readable(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(TICK_S * 1000))
