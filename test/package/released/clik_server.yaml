# For a prismatic joint, each figure in radians counts as a quarter as many metres.
/**:
  ros__parameters:
    # Path of a URDF or .xacro file.
    urdf: ""
    # URDF text. Without this or urdf, the robot_description topic is read, once.
    robot_description: ""
    # Arguments for a .xacro file, each as name:=value.
    # xacro_args: ["prefix:=left_"]
    # First link of the chain; empty for the root of the URDF.
    base_link: ""
    # Last link of the chain; may be empty if the URDF has one end.
    tip_link: ""
    # Joints that stand still and are left out of the chain, each as name:=position.
    # locked_joints: ["torso_lift_joint:=0.2"]
    # The tool's point in the tip link (m).
    tool_xyz: [0.0, 0.0, 0.0]
    # The tool's axes in the tip link (rad).
    tool_rpy: [0.0, 0.0, 0.0]
    # What tf puts before the names of the URDF's links.
    frame_prefix: ""

    # What holds the transforms: the compiled frame tree, or the stock tf2_ros buffer. One of
    # builtin, tf2_ros.
    tf_buffer: builtin
    # A moving transform not received for this long no longer counts as the latest (s).
    max_tf_age: 2.0
    # How long a message may wait for its transform (s).
    tf_timeout: 0.1

    # Distance within which IK has succeeded, unless its request says (m).
    ik_position_tolerance: 1.0e-05
    # Angle within which IK has succeeded, unless its request says (rad).
    ik_orientation_tolerance: 1.0e-05
    # Budget of one solve; 0 for the one that lasts a few milliseconds.
    ik_max_iterations: 0

    # What the controller takes: a JointTrajectory, or an array of positions or velocities. One of
    # trajectory, position, velocity.
    command_type: trajectory
    # The controller's own joints, in its order. Required for the two array types, and for a
    # trajectory controller that has joints off the chain.
    # controller_joints: [shoulder_pan, shoulder_lift, elbow, wrist_1, wrist_2, wrist_3]
    # Rate of the control loop (Hz).
    rate: 100.0
    # The tool's top speed (m/s).
    max_linear_speed: 0.25
    # The tool's top rate (rad/s).
    max_angular_speed: 1.0
    # Any joint's top speed, unless the URDF gives less (rad/s).
    max_joint_speed: 1.5
    # Any joint's acceleration, unless the URDF gives less (rad/s²).
    max_joint_acceleration: 4.0
    # Distance within which a motion has arrived, unless its request says (m).
    goal_position_tolerance: 0.001
    # Angle within which a motion has arrived, unless its request says (rad).
    goal_orientation_tolerance: 0.01
    # How long the joint states of a healthy arm trail its commands (s).
    arm_lag: 0.04
    # How far a joint may fall behind before the command waits (rad).
    max_lead: 0.05
    # How far a joint may be off before the motion fails at once (rad).
    max_tracking_error: 0.5
    # The most that is added to a joint's command against sag (rad).
    max_trim: 0.03
    # Time without joint states after which the arm is stopped (s).
    joint_state_timeout: 0.25
    # Time without a twist or a target after which it is stopped (s).
    stream_timeout: 0.25

    # How far the joint states' stamps may be from this node's clock, for it to move (s).
    max_clock_offset: 0.2

    # The message on ~/twist_command: a TwistStamped, or a bare Twist. One of twist_stamped, twist.
    twist_type: twist_stamped
    # The frame whose axes a twist has if it names none; empty for the base link.
    command_frame: ""
    # The frame about whose origin twists turn the tool; empty for the tool's point.
    command_point: ""
    # Factor on a twist's linear part.
    linear_scale: 1.0
    # Factor on a twist's angular part.
    angular_scale: 1.0

    # Rate of ~/tool_pose, ~/tool_twist and ~/status (Hz).
    state_rate: 25.0
