# A pose or joint positions to pass. The options apply on the way there.

geometry_msgs/Pose pose
string frame_id             # of the pose; empty: that of the request's header
float64[] joints            # in place of a pose: the chain's positions, from base to tip
string path                 # "line", or "free" for any clear way; empty: line to a pose, free to joints
float64 blend               # m; within this distance the tool may cut the corner, and need not stop
float64 max_linear_speed    # m/s; 0: the node's limit
float64 max_angular_speed   # rad/s; 0: the node's limit
float64 speed_scale         # a factor, up to 1, on every speed; 0: 1
geometry_msgs/Pose tool     # a pose in the node's tool, which then counts as the tool
bool position_only
string free_axis            # "x", "y" or "z": the spin about that axis of the tool is free
