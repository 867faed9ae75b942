std_msgs/Header header
NamedLifecycleState[] controllers
NamedLifecycleState[] hardware_components
