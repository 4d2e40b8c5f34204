"""Shell scripts that stand in for iw, nmcli and busctl."""


def iw_entry(address, rssi_dbm, age_s, ssid="lab"):
    return (
        f"BSS {address}(on wlan0)\n\tfreq: 2412.0\n\tsignal: {rssi_dbm:.2f} dBm\n"
        f"\tlast seen: {age_s * 1000:.0f} ms ago\n\tSSID: {ssid}\n"
    )


class Tools:
    """A tool exists once it has an answer, and says nothing to any other arguments."""

    def __init__(self, folder):
        self.folder, self._cases = folder, {}
        folder.mkdir()

    def answer(self, tool, pattern, output):
        self._set(tool, pattern, f"/bin/cat <<'END'\n{output}\nEND\n")

    def fail(self, tool, pattern, error, times=999):
        count = self.folder / "failures"
        count.write_text("0")
        self._set(
            tool,
            pattern,
            f"read n < {count}; echo $((n + 1)) > {count}\n"
            f"if [ $n -lt {times} ]; then echo '{error}' >&2; exit 1; fi\n",
        )

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()

    def _set(self, tool, pattern, script):
        self._cases.setdefault(tool, {})[pattern] = script
        cases = "".join(f"{pattern}) {script};;\n" for pattern, script in self._cases[tool].items())
        (self.folder / tool).write_text(
            f'#!/bin/sh\necho "{tool} $*" >> {self.folder}/calls\ncase "$*" in\n{cases}esac\n'
        )
        (self.folder / tool).chmod(0o755)
