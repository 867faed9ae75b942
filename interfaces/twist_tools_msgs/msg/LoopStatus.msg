# What the control loop is doing.

std_msgs/Header header
string state            # idle, moving, settling, jogging, jogging_joints, following or stopping
string held_back_by     # what slows the motion: "the arm", "a singularity", a joint's limit, two bodies, or nothing
float64 tracking_error  # rad, of the joint that is farthest from where it should be by now
uint8 status            # how the last goal or stream ended or was refused, as in MoveToPose
string message
