/**:
  ros__parameters:
    # The frames to republish in. Required.
    # target_frames: [base_link]
    # The topic to read. Empty: twist, odom, wrench, imu, accel or pose, by the message_type.
    input_topic: ""
    # One topic for each target. By default <frame>/twist, <frame>/odom and so on.
    # output_topics: [cmd_vel_base]
    # Several inputs in one node. Each has these parameters under its name, as in lidar.origin.
    # inputs: [lidar, imu]

    # Or twist, twist_with_covariance_stamped, velocity_stamped, odometry, wrench_stamped, imu,
    # accel_stamped, pose_stamped, pose_with_covariance_stamped, tf.
    message_type: twist_stamped
    # For twist and twist_stamped: true if it is no command, so zero is no stop and NaN may pass.
    measured: false
    # adjoint changes the axes and the reference point; rotate keeps the reference point.
    mode: adjoint
    # The frames whose origins are the reference points. Empty: the input's frame, and the target.
    input_point: ""
    output_point: ""
    # The frame of input that names none. Required for message_type twist.
    source_frame: ""
    # Give the target's own twist when it moves against the source. Left out, it is true for
    # odometry and false for every other type.
    # subtract_frame_motion: false

    # For odometry and poses: the frame whose pose it is, and the one that it comes out in.
    # Empty: as the message says.
    child_frame: ""
    parent_frame: ""
    # Or start: parent_frame is at the first target's first pose; or start_level: z stays up.
    origin: input
    # Find odometry's twist from its poses, over this window (s). Poses and tf always do.
    twist_from_pose: false
    velocity_window: 0.1
    # For odometry: also broadcast the target's pose on /tf.
    publish_tf: false

    # What mends a wrong input; `twist-tools check` finds these. The frames whose axes the parts
    # really have, factors on them (one, or one for each axis), and what to add to stamps (s).
    linear_axes: ""
    angular_axes: ""
    linear_scale: [1.0]
    angular_scale: [1.0]
    time_offset: 0.0
    # An Imu topic to take the angular velocity from.
    gyro_topic: ""

    # How many messages may wait for each target's transform, and for how long (s).
    queue_size: 1000
    tf_timeout: 0.1
    # A moving transform not received for this long no longer counts as the latest (s).
    max_tf_age: 2.0
    # Or tf2_ros, for the stock buffer and listener.
    tf_buffer: builtin
