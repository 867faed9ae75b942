cmake_minimum_required(VERSION 3.21)
project(controller_manager_msgs)
include(../generate.cmake)

generate_interfaces(builtin_interfaces lifecycle_msgs std_msgs)
