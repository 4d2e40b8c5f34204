import socket

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from radio import writers
from wivi_localization.msg import Csi

from wivi.messages.wifi import csi_from_message
from wivi.signals.windows import join_windows

OTHER = "02:00:00:00:00:ab"


def test_a_replay_waits_for_a_subscriber_and_publishes_the_chosen_sender(ros, tmp_path):
    wanted, path = writers.channel("feitcsi", 20, OTHER), tmp_path / "capture.csi"
    others = writers.capture("feitcsi", writers.channel("feitcsi"))
    path.write_bytes(others + writers.capture("feitcsi", wanted))
    driver = ros.start("csi_driver", source=path, senders=OTHER.upper(), receiver="door")
    ros.wait_for(lambda: "once wifi/csi has a subscriber" in driver.output, "the driver")
    messages, began_s = ros.listen(Csi, "wifi/csi"), ros.node.get_clock().now().nanoseconds / 1e9
    ros.wait_for(lambda: sum(len(message.delays_s) for message in messages) == 20, "the packets")

    (csi,) = join_windows(map(csi_from_message, messages))
    np.testing.assert_array_equal(csi.values, wanted.values)
    assert csi.link == (OTHER, "door") and messages[0].format == "feitcsi"
    assert len(messages) < 20 and csi.stamps_s[0] > began_s
    assert driver.interrupt() == 0
    assert "20 published, 6 filtered, 0 dropped" in driver.output


def test_silence_gets_its_likely_cause_until_packets_come(ros):
    messages, reports = ros.listen(Csi, "wifi/csi"), ros.listen(DiagnosticArray, "/diagnostics")

    def reported(text):
        return lambda: reports and text in reports[-1].status[0].message

    log = writers.capture("intel", writers.channel("intel"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(90)
        source = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        driver = ros.start("csi_driver", source=source, silence_s=0.1)
        with server.accept()[0] as connection:
            ros.wait_for(reported("connector_log"), "the likely causes")
            connection.sendall(writers.capture("esp32", writers.channel("esp32")))
            ros.wait_for(reported("Check `format`"), "a doubt about the format")
            ros.wait_for(lambda: connection.sendall(log) or messages, "CSI")
            assert driver.interrupt() == 0
    assert "No CSI from tcp" in driver.output and " 1 dropped" in driver.output


def test_a_capture_of_another_format_ends_the_driver_with_a_message(ros, tmp_path):
    (tmp_path / "log").write_bytes(writers.capture("esp32", writers.channel("esp32")))
    driver = ros.start("csi_driver", source=tmp_path / "log", format="intel")
    assert driver.wait(90) == 1
    assert "format esp32, not intel" in driver.output and "Traceback" not in driver.output
