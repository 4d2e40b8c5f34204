"""Listening to a live robot for a while, as a recorder would. It publishes nothing."""

import os
import time
from functools import partial
from importlib import import_module
from typing import cast

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from wivi.recordings.bags.records import Record, Topic
from wivi.recordings.bags.traffic import TYPES, Traffic

_LOOK_EVERY_S = 0.5


def listen(seconds: float) -> Traffic:
    """Every topic with a publisher is listed, and those of a type that matters are read."""
    context, traffic = rclpy.Context(), Traffic(keeps_images=True)
    rclpy.init(args=[], context=context)
    try:
        node = rclpy.create_node(
            f"wivi_doctor_{os.getpid()}",
            context=context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        node.create_timer(_LOOK_EVERY_S, partial(_subscribe, node, traffic))
        end_s = time.monotonic() + seconds
        while (left_s := end_s - time.monotonic()) > 0:
            executor.spin_once(left_s)
        node.destroy_node()
    finally:
        context.try_shutdown()
    return traffic


def _subscribe(node: Node, traffic: Traffic) -> None:
    for name, _ in node.get_topic_names_and_types():
        publishers = [] if name in traffic.streams else node.get_publishers_info_by_topic(name)
        if not publishers or name == "/parameter_events":
            continue
        # The strictest request that every publisher can meet.
        offers = [publisher.qos_profile for publisher in publishers]
        reliable = all(one.reliability == ReliabilityPolicy.RELIABLE for one in offers)
        latched = all(one.durability == DurabilityPolicy.TRANSIENT_LOCAL for one in offers)
        qos = QoSProfile(
            depth=100,
            reliability=ReliabilityPolicy["RELIABLE" if reliable else "BEST_EFFORT"],
            durability=DurabilityPolicy["TRANSIENT_LOCAL" if latched else "VOLATILE"],
        )
        offered = f"reliability: {qos.reliability.name}\ndurability: {qos.durability.name}"
        topic = Topic(name, publishers[0].topic_type, qos=offered.lower())
        traffic.add(topic)
        if topic.type in TYPES and "compressedDepth" not in name:
            _read(node, topic, qos, traffic)


def _read(node: Node, topic: Topic, qos: QoSProfile, traffic: Traffic) -> None:
    package = topic.type.partition("/")[0]
    if package != "rf_msgs":  # The nodes do not take WiROS's messages, which only import.
        node.create_subscription(
            getattr(import_module(f"{package}.msg"), topic.kind),
            topic.name,
            lambda data: traffic.add(Record(topic, time.time(), cast(bytes, data))),
            qos,
            raw=True,
        )
