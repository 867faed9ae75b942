"""A bad parameter stops start-up with one line."""

import pytest

ODOMETRY = {"message_type": "odometry"}


@pytest.mark.parametrize(
    ("parameters", "text"),
    [
        ({"target_frames": [""]}, "expected the names of one or more frames"),
        ({"message_type": "pose"}, "expected one of twist_stamped"),
        ({"message_type": "twist"}, "set source_frame"),
        ({"output_topics": ["a", "b"]}, "one topic for each frame"),
        ({"output_topics": ["/twist"]}, "the input, which it would feed"),
        ({"output_topics": ["not valid"]}, "'not valid' is not valid"),
        ({"target_frames": ["a-b", "a.b"]}, "/a_b/twist, is also the output for 'a-b'"),
        ({"mode": "rotate", "output_point": "tool"}, "keeps the reference point"),
        ({"message_type": "wrench_stamped", "subtract_frame_motion": True}, "is for twists"),
        ({"publish_tf": True}, "message_type must be 'odometry'"),
        (ODOMETRY | {"publish_tf": True, "target_frames": ["a", "b"]}, "one target frame"),
        (ODOMETRY | {"mode": "rotate"}, "leave out mode 'rotate'"),
        (ODOMETRY | {"input_point": "a"}, "leave out mode 'rotate'"),
        (ODOMETRY | {"output_point": "a"}, "leave out mode 'rotate'"),
        ({"message_type": "pose_stamped"}, "set child_frame"),
        ({"message_type": "tf"}, "needs parent_frame"),
        ({"inputs": ["a"], "a.origin": "start"}, "a: origin needs a pose"),
        ({"inputs": ["a", "b"], "output_topics": ["x"]}, "is also the output for 'base' of 'a'"),
        ({"tf_timeout": -1}, "tf_timeout is -1"),
        ({"qos_overrides./twist.subscription.reliability": "sure"}, "qos_overrides"),
        ({"qos_overrides./twist.subscription.depth": "deep"}, "qos_overrides"),
    ],
)
def test_start_up_is_refused(start, parameters, text):
    node = start("twist_transformer", {"target_frames": ["base"]} | parameters)
    assert node.popen.wait(60) == 1
    (line,) = node.output.splitlines()
    assert text in line


def test_a_misspelt_parameter_of_an_input_is_refused(start):
    parameters = {"target_frames": ["base"], "inputs": ["a"], "a.mesage_type": "imu"}
    node = start("twist_transformer", parameters)
    assert node.popen.wait(60) == 1
    assert "did you mean 'message_type'" in node.output


def test_an_output_remapped_onto_the_input_is_refused(start):
    node = start("twist_transformer", {"target_frames": ["base"]}, "-r", "twist:=base/twist")
    assert node.popen.wait(60) == 1
    assert "the input, which it would feed" in node.output
