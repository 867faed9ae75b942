/**:
  ros__parameters:
    # The frames to republish in. Required.
    # target_frames: [base_link]
    # One topic for each target. By default <frame>/twist, <frame>/odom or <frame>/wrench.
    # output_topics: [cmd_vel_base]

    # Or twist, twist_with_covariance_stamped, velocity_stamped, odometry, wrench_stamped.
    message_type: twist_stamped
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
    # For odometry: also broadcast the target's pose on /tf.
    publish_tf: false

    # How many messages may wait for each target's transform, and for how long (s).
    queue_size: 1000
    tf_timeout: 0.1
    # A moving transform not received for this long no longer counts as the latest (s).
    max_tf_age: 2.0
    # Or tf2_ros, for the stock buffer and listener.
    tf_buffer: builtin
