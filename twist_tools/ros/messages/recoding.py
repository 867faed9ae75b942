"""Message classes by name, and rclpy's translation of their other encodings."""

from importlib import import_module

from rclpy.serialization import deserialize_message, serialize_message

from twist_tools.errors import InvalidInputError


def message_class(type_name: str) -> type:
    """Return the class for a name such as geometry_msgs/msg/Twist."""
    package, _, name = type_name.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def recode(data: bytes, type_name: str) -> bytes:
    """Return a message in little-endian CDR."""
    try:
        return serialize_message(deserialize_message(data, message_class(type_name)))
    except Exception as error:  # its type depends on the middleware
        raise InvalidInputError(f"rclpy cannot read encoding {data[:2].hex()}: {error}") from None
