cmake_minimum_required(VERSION 3.21)
project(twist_tools_msgs)
include(../generate.cmake)

generate_interfaces(action_msgs geometry_msgs sensor_msgs shape_msgs std_msgs trajectory_msgs)
