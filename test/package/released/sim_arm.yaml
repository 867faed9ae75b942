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

    # What the controller takes: a JointTrajectory, or an array of positions or velocities. One of
    # trajectory, position, velocity.
    command_type: trajectory
    # The controller's own joints, in its order. Required for the two array types, and for a
    # trajectory controller that has joints off the chain.
    # controller_joints: [shoulder_pan, shoulder_lift, elbow, wrist_1, wrist_2, wrist_3]
    # Where the chain's joints start, from base to tip (rad or m); empty for a bent pose.
    # initial_positions: [0.0, 0.5, 1.0, 0.0, 0.8, 0.0]
    # Time constant of each joint's servo (s).
    lag: 0.01
    # Delay from the controller to the servos (s).
    delay: 0.0
    # Standard deviation on the joint states (rad).
    noise: 0.0
    # Each joint hangs below its command by this times its cosine (rad).
    sag: 0.0
    # The pendant's speed slider.
    speed_scaling: 1.0

    # Rate of joint_states (Hz).
    rate: 100.0
    # Rate of the arm's transforms (Hz).
    tf_rate: 25.0
