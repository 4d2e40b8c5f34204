"""Quality of service, the profile for large images, and private domains."""

import os
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ament_index_python.packages import get_package_share_directory
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from wivi.errors import WiviError

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble has them under this name only.
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

NO_PUBLISHER_EVENTS = PublisherEventCallbacks(use_default_callbacks=False)
NO_SUBSCRIPTION_EVENTS = SubscriptionEventCallbacks(use_default_callbacks=False)
"""These turn off rclpy's warnings of a QoS mismatch. Each warning slows every executor cycle."""

PACKAGE = "wivi_localization"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
RELIABILITIES = ("best_effort", "reliable")

_REACHING_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI")
_PROFILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def sensor_qos(reliability: str, depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy[reliability.upper()])


def allow_large_images() -> None:
    """Call before `rclpy.init` in a process that publishes raw images. A user's profile stands."""
    if not any(variable in os.environ for variable in _PROFILES):
        share = Path(get_package_share_directory(PACKAGE))
        os.environ[_PROFILES[0]] = str(share / "config" / "fastdds.xml")


@contextmanager
def private_domain() -> Iterator[int]:
    """Confines this process, and those it starts, to an unused domain on this machine alone."""
    before = dict(os.environ)
    with _claim_domain() as domain, TemporaryDirectory(prefix="wivi_ros_") as home:
        for variable in (*_REACHING_OUT, *_PROFILES, "ROS_LOCALHOST_ONLY"):
            os.environ.pop(variable, None)
        os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
        os.environ["ROS_HOME"] = home  # For logs and for the last pose.
        if os.environ.get("ROS_DISTRO") == "humble":
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        allow_large_images()
        try:
            yield domain
        finally:
            os.environ.clear()
            os.environ.update(before)


@contextmanager
def _claim_domain() -> Iterator[int]:
    """Domain N owns 250 UDP ports from 7400 + 250 N. Holding the last one reserves the domain."""
    domains = [n for n in range(1, 101) if str(n) != os.environ.get("ROS_DOMAIN_ID")]
    for domain in random.SystemRandom().sample(domains, len(domains)):
        first = 7400 + 250 * domain
        try:
            for participant in range(20):
                _bind(first + 10 + 2 * participant).close()
            claim = _bind(first + 249)
        except OSError:
            continue
        with claim:
            yield domain
        return
    raise WiviError("Every ROS domain from 1 to 100 is in use on this machine.")


def _bind(port: int) -> socket.socket:
    udp = socket.socket(type=socket.SOCK_DGRAM)
    try:
        udp.bind(("127.0.0.1", port))
    except OSError:
        udp.close()
        raise
    return udp
