"""What `twist_transformer` does, without ROS: serialised messages in, serialised messages out."""
