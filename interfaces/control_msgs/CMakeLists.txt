cmake_minimum_required(VERSION 3.21)
project(control_msgs)
include(../generate.cmake)

generate_interfaces(action_msgs builtin_interfaces std_msgs trajectory_msgs)
