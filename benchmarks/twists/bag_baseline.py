"""The script that users write for a bag: rosbags' message objects and a NumPy adjoint.

It keeps the latest transforms in a dict. Usage: bag_baseline.py INPUT OUTPUT TOPIC TARGET
"""

import sys
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from benchmarks.twists import recipes


def main(source, output, topic, target):
    types, tf = get_typestore(Stores.LATEST), recipes.LatestTransforms()
    with (
        Reader(Path(source)) as reader,
        Writer(Path(output), version=8, storage_plugin=StoragePlugin.MCAP) as writer,
    ):
        wanted = [c for c in reader.connections if c.topic in (topic, "/tf", "/tf_static")]
        type_name = reader.topics[topic].msgtype
        converted = writer.add_connection(f"/{target}{topic}", type_name, typestore=types)
        for connection, time, data in reader.messages(wanted):
            message = types.deserialize_cdr(data, connection.msgtype)
            if connection.topic != topic:
                tf.keep(message)
                continue
            if hasattr(message, "child_frame_id"):
                for part in message.pose, message.twist:
                    part.covariance = np.array(part.covariance)  # the reader's is read-only
                recipes.odometry(message, tf.lookup(target, message.child_frame_id), message)
                message.child_frame_id = target
            else:
                recipes.twist(
                    message.twist, tf.lookup(target, message.header.frame_id), message.twist
                )
                message.header.frame_id = target
            writer.write(converted, time, types.serialize_cdr(message, type_name))


if __name__ == "__main__":
    main(*sys.argv[1:])
