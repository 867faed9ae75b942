"""Recorded data, without ROS. It needs the extra `bags`: rosbags and tqdm."""
