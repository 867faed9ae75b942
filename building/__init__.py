"""What setup.py needs to build the compiled modules and the ROS interfaces."""
