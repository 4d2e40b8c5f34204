"""Each live source, through a real socket, pseudo-terminal, pipe or file."""

import os
import select
import socket
import struct
import threading
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from radio import writers

from wivi import WiviError
from wivi.radio.live import sources
from wivi.radio.live.feed import LiveFeed
from wivi.radio.live.opening import open_feed
from wivi.signals.windows import join_windows

DEADLINE_S = 60


class Reader:
    """Reads a feed in a thread, as the driver does."""

    def __init__(self, feed):
        self.feed, self.bursts, self.ticks, self.done = feed, [], 0, False
        self.thread = threading.Thread(target=self.read)
        self.thread.start()

    def read(self):
        with closing(self.feed.bursts()) as bursts:
            for burst in bursts:
                self.bursts += burst
                self.ticks += 1
                if self.done:
                    return

    def wait(self, condition):
        deadline = time.monotonic() + DEADLINE_S
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.005)

    def connected(self):
        ticks = self.ticks
        self.wait(lambda: self.ticks > ticks and not self.feed.problem)

    def window(self, packets):
        self.wait(lambda: sum(map(len, self.bursts)) >= packets)
        (csi,) = join_windows(self.bursts)
        assert len(csi) == packets and (np.diff(csi.stamps_s) >= 0).all()
        return csi

    def close(self):
        self.done = True
        self.thread.join()


def feed_of(source, format="auto", loop=False, **more):
    return open_feed(
        str(source), format, baud=921_600, command="feitcsi -f 5180", loop=loop, **more
    )


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def read(stack):
    return lambda *source, **more: stack.enter_context(closing(Reader(feed_of(*source, **more))))


@pytest.fixture
def bound(stack):
    def bound(kind):
        server = stack.enter_context(socket.socket(type=kind))
        server.bind(("127.0.0.1", 0))
        server.settimeout(DEADLINE_S)
        return server, f"127.0.0.1:{server.getsockname()[1]}"

    return bound


def test_tcp_waits_for_its_server_resynchronises_and_reconnects(read, bound):
    server, address = bound(socket.SOCK_STREAM)
    reader, log = read(f"tcp://{address}"), writers.capture("intel", writers.channel("intel"))
    reader.wait(lambda: "refused" in reader.feed.problem)
    server.listen()
    for data in (log[:-10], b"garbage" + log):
        with server.accept()[0] as connection:
            connection.sendall(data)
    assert reader.window(11).sender == writers.SENDER
    assert reader.feed.dropped == 2


def test_netlink_messages_lose_their_headers_and_padding(stack):
    kernel, ours = map(stack.enter_context, socket.socketpair(type=socket.SOCK_DGRAM))
    feed = LiveFeed("intel", "netlink", lambda: sources.connector_records(ours))
    reader = stack.enter_context(closing(Reader(feed)))
    for record in writers.records("intel", writers.channel("intel"), frame=False):
        body = record[2:]
        headers = struct.pack("<I2H6I2H", 36 + len(body), 3, 0, 0, 0, 25, 1, 0, 0, len(body), 0)
        kernel.send(headers + body + bytes(3))
    assert reader.window(6).values.shape == (6, 3, 2, 30) and feed.dropped == 0


def test_nexmon_datagrams_make_packets_and_the_last_is_not_held_back(read, bound):
    placeholder, address = bound(socket.SOCK_DGRAM)
    target = placeholder.getsockname()
    reader, csi = read(f"udp://{address}", "nexmon"), writers.channel("nexmon")
    reader.wait(lambda: "in use" in reader.feed.problem)
    placeholder.close()
    reader.connected()
    sender, _ = bound(socket.SOCK_DGRAM)
    datagrams = [d for index in range(6) for d in writers.nexmon_datagrams(csi[index:])]
    for datagram in [b"not CSI", *datagrams]:
        sender.sendto(datagram, target)
    np.testing.assert_array_equal(reader.window(6).values, csi.values)
    assert reader.feed.dropped == 1
    # The port is still free on every other address.
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.2", target[1]))


def test_feitcsi_is_restarted_once_when_its_packets_stop(read, bound, monkeypatch):
    server, address = bound(socket.SOCK_DGRAM)
    reader, csi = (
        read(f"udp://{address}", "feitcsi", take_over_wifi=True),
        writers.channel("feitcsi"),
    )
    command, client = server.recvfrom(1024)
    assert command == b"feitcsi -f 5180"
    for record in writers.records("feitcsi", csi):
        server.sendto(record, client)
    np.testing.assert_array_equal(reader.window(6).values, csi.values)
    monkeypatch.setattr(sources, "_FEITCSI_RESTART_S", 0.0)
    assert (server.recv(1024), server.recv(1024)) == (b"stop", command)
    assert not select.select([server], [], [], 10 * sources.TICK_S)[0]
    reader.close()
    assert server.recv(1024) == b"stop"


def test_a_serial_board_is_read_again_after_an_unplug(read, tmp_path):
    csi, port, reader = writers.channel("esp32"), tmp_path / "ttyUSB0", None
    for plugged in (1, 2):
        board, terminal = os.openpty()
        port.symlink_to(os.ttyname(terminal))
        reader = reader or read(port)
        reader.connected()
        os.write(board, b"\xff\x00rst:0x1 (POWERON_RESET)\r\n" + writers.capture("esp32", csi))
        np.testing.assert_array_equal(reader.window(6 * plugged).values[-6:], csi.values)
        port.unlink()
        os.close(board)
        os.close(terminal)
        reader.wait(lambda reader=reader: reader.feed.problem)


def test_writers_of_a_pipe_may_come_and_go(read, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader, csi = read(tmp_path / "pipe", "feitcsi"), writers.channel("feitcsi")
    for _ in range(2):
        (tmp_path / "pipe").write_bytes(writers.capture("feitcsi", csi))
    assert reader.window(12).sender == writers.SENDER


def test_a_growing_file_gives_only_new_packets_and_survives_a_restart(read, tmp_path):
    path, csi = tmp_path / "csi.log", writers.channel("atheros")
    path.write_bytes(writers.capture("atheros", csi[:4]))
    reader = read(f"follow:{path}", "atheros")
    for round in (1, 2):
        reader.connected()
        with path.open("ab") as file:
            file.write(writers.capture("atheros", csi[4:]))
        np.testing.assert_array_equal(reader.window(2 * round).values[-2:], csi.values[4:])
        path.write_bytes(b"")
        reader.wait(lambda: "emptied" in reader.feed.problem)


def test_a_capture_is_replayed_at_its_own_pace(tmp_path):
    csi = writers.channel("esp32", 20)
    (tmp_path / "log").write_bytes(writers.capture("esp32", csi))
    bursts = []
    for burst in feed_of(tmp_path / "log").bursts():
        assert all(window.stamps_s[-1] <= time.monotonic() for window in burst)
        bursts += burst
    (found,) = join_windows(bursts)
    np.testing.assert_allclose(found.stamps_s - found.stamps_s[0], csi.stamps_s, atol=1e-6)


def test_a_replay_can_loop(read, tmp_path):
    (tmp_path / "log").write_bytes(writers.capture("intel", writers.channel("intel", 2)))
    reader = read(tmp_path / "log", loop=True)
    reader.wait(lambda: len(reader.bursts) > 2)
    assert reader.bursts[2].stamp_s > reader.bursts[0].stamp_s


@pytest.mark.parametrize(
    ("source", "format", "complaint"),
    [
        ("no/such.dat", "auto", "no source 'no/such.dat'"),
        ("", "auto", "no source"),
        ("udp://127.0.0.1:5500", "auto", "one of: nexmon, feitcsi"),
        ("udp://127.0.0.1:8008", "feitcsi", "delete every WiFi interface"),
        ("udp://:5500", "nexmon", "needs a host"),
        ("tcp://127.0.0.1:port", "intel", "needs a host and a port"),
        ("netlink", "esp32", "one of: intel"),
    ],
)
def test_a_source_that_cannot_work_is_refused_before_connecting(source, format, complaint):
    with pytest.raises(WiviError, match=complaint):
        feed_of(source, format)
