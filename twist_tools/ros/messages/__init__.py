"""ROS messages to arrays and back, as objects or as bytes."""
