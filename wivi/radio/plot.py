"""A picture of a capture."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wivi.errors import WiviError
from wivi.radio.capture import Capture
from wivi.signals.csi import Csi

_MOST_WINDOWS, _MOST_PACKETS = 3, 1000


def plot_capture(capture: Capture, path: Path) -> None:
    """One row for each of the longest windows."""
    windows = capture.windows[:_MOST_WINDOWS]
    figure = Figure(figsize=(16, 0.5 + 3.2 * len(windows)), layout="constrained")
    suffixes = figure.canvas.get_supported_filetypes()
    if path.suffix[1:].lower() not in suffixes:
        raise WiviError(f"The plot {path} needs a picture's suffix, such as .png, .svg or .pdf.")
    figure.suptitle(f"{capture.format}: {capture.packets} packets")
    for csi, row in zip(windows, figure.subplots(len(windows), 4, squeeze=False), strict=True):
        title = f"{len(csi)} packets from {csi.sender or 'an unknown sender'}"
        row[0].set_title(title, fontsize="medium")
        _draw(csi[:: -(-len(csi) // _MOST_PACKETS)], *row)
    figure.savefig(path, dpi=100)


def _draw(csi: Csi, amplitude: Axes, phase: Axes, history: Axes, power: Axes) -> None:
    amplitude_db = 20 * np.log10(np.where(csi.values == 0, np.nan, abs(csi.values)))
    middle = csi.values[len(csi) // 2]
    for antenna, stream in np.ndindex(middle.shape[:2]):
        label = f"antenna {csi.antennas[antenna]}, stream {stream}"
        amplitude.plot(csi.subcarriers, amplitude_db[len(csi) // 2, antenna, stream], label=label)
        phase.plot(csi.subcarriers, np.unwrap(np.angle(middle[antenna, stream])))
    amplitude.set(xlabel="subcarrier", ylabel="amplitude of the middle packet (dB)")
    amplitude.legend(fontsize="x-small")
    phase.set(xlabel="subcarrier", ylabel="its unwrapped phase (rad)")
    mesh = history.pcolormesh(
        csi.stamps_s, csi.subcarriers, amplitude_db[:, 0, 0].T, shading="nearest", rasterized=True
    )
    history.set(xlabel="time (s)", ylabel="subcarrier")
    history.figure.colorbar(mesh, label="amplitude of the first link (dB)")
    power.plot(csi.stamps_s, csi.power_dbm, ".", markersize=3)
    power.set(xlabel="time (s)", ylabel="received power (dBm)")
    if np.isnan(csi.power_dbm).all():
        power.text(0.5, 0.5, "not reported", ha="center", transform=power.transAxes)
