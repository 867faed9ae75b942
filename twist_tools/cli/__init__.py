"""The command line and the nodes' executables. ROS is imported only where it is needed."""
