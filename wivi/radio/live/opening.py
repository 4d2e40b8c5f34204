"""From the driver's `source` and `format` to a feed of CSI."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from wivi.errors import WiviError
from wivi.radio.capture import DECODERS, read_capture
from wivi.radio.live import sources
from wivi.radio.live.feed import Feed, LiveFeed, Replay

SOURCES = (
    "netlink, tcp://HOST:PORT, udp://HOST:PORT, follow:FILE, a serial port, a pipe or a capture"
)

LIKELY_CAUSES = {
    "atheros": "recv_csi is not running; nobody sends 802.11n sounding frames to the card",
    "picoscenes": "PicoScenes is not in logger mode; nobody sends on its channel",
    "intel": "the driver was loaded without connector_log=0x5; nobody sends 802.11n frames to the "
    "card (ping the access point); the network is encrypted, which the CSI firmware cannot join",
    "nexmon": "nexutil has not been run since boot; the interface is not in monitor mode; nobody "
    "sends on its channel, or its filter matches no frame; the source is not the address that "
    "the firmware sends to, 255.255.255.255:5500; the interface has no address in the firmware's "
    "subnet (`sudo ip address add 10.10.10.9/30 dev wlan0`); a firewall",
    "esp32": "the baud rate is wrong; the firmware was built without CSI; the board has joined no "
    "access point, or nobody sends on its channel",
    "feitcsi": "FeitCSI is not running as root; nobody sends frames of the frequency, width and "
    "format that it measures; over UDP, FeitCSI was restarted, so restart this driver too",
}
"""Why a connected source may give nothing."""


def open_feed(
    source: str, format: str, *, baud: int, command: str, loop: bool, take_over_wifi: bool = False
) -> Feed:
    """`format` may be "auto" where the source tells. Nothing is connected before it is read."""

    def live(connect: Callable[[], sources.Chunks], *formats: str) -> LiveFeed:
        """The first of `formats` is assumed, if the source has a usual one."""
        chosen = formats[0] if format == "auto" else format
        if chosen == "auto" or chosen not in formats:
            options = ", ".join(name for name in dict.fromkeys(formats) if name != "auto")
            raise WiviError(f"For the source {source}, set `format` to one of: {options}.")
        return LiveFeed(chosen, source, connect)

    path = Path(source.removeprefix("follow:")).expanduser()
    if source == "netlink":
        return live(sources.netlink, "intel")
    if source.startswith("tcp://"):
        return live(partial(sources.tcp, *_address(source)), "intel", *DECODERS)
    if source.startswith("udp://") and format == "feitcsi":
        if not take_over_wifi:
            raise WiviError(
                f"A command to {source} makes FeitCSI delete every WiFi interface of its computer, "
                "which then loses its wireless network. If that computer is connected by cable, "
                "set `take_over_wifi` to true."
            )
        return live(partial(sources.feitcsi_udp, *_address(source), command), "feitcsi")
    if source.startswith("udp://"):
        return live(partial(sources.nexmon_udp, *_address(source)), "auto", "nexmon", "feitcsi")
    if source.startswith("follow:"):
        return live(partial(sources.growing_file, path), "intel", *DECODERS)
    if path.is_fifo():
        return live(partial(sources.pipe, path), "intel", *DECODERS)
    # A board that is not plugged in yet has no file.
    if path.is_char_device() or (path.is_relative_to("/dev") and not path.exists()):
        return live(partial(sources.serial_port, path, baud), "esp32", *DECODERS)
    if not path.is_file():
        raise WiviError(f"There is no source '{source}'. A source is {SOURCES}.")
    capture = read_capture(path)
    if format not in ("auto", capture.format):
        raise WiviError(f"{source} is in the format {capture.format}, not {format}.")
    return Replay(capture, loop)


def _address(source: str) -> tuple[str, int]:
    try:
        url = urlsplit(source)
        if url.hostname and url.port:
            return url.hostname.encode("idna").decode(), url.port
    except ValueError:
        pass
    raise WiviError(f"The source {source} needs a host and a port, as in udp://127.0.0.1:8008.")
