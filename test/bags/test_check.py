"""twist-tools check finds the fault that was put in, and its parameters take it out."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.motions import turning
from support.paths import T_BASE_CAMERA, own_twist
from twist_tools import spatial

pytest.importorskip("rosbags", reason="needs the extra `bags`")
from support import bags

TIMES = np.arange(0, 12, 0.02)
FRD = spatial.pose(rpy=[np.pi, 0, 0])


def flight(t):
    xyz = [2 * np.sin(0.9 * t), 1.5 * np.cos(1.3 * t), 0.5 * np.sin(1.7 * t)]
    return spatial.pose(xyz, rpy=[0.4 * np.sin(1.9 * t), 0.3 * np.cos(1.5 * t), t + np.sin(t)])


def body(t, path=flight):
    return own_twist(path, t)


def world(t):
    return (body(t).reshape(2, 3) @ flight(t)[:3, :3].T).ravel()


@pytest.fixture
def check(command, tmp_path):
    """Record a twist with noise, beside poses in tf or on a topic; return the topic's verdict."""

    def check(twist_at, label="base_link", poses="tf", path=flight):
        rng = np.random.default_rng(0)
        entries = [
            (0, "/tf_static", bags.tf(0, "base_link", "frd", FRD)),
            (0, "/tf_static", bags.tf(0, "base_link", "camera", T_BASE_CAMERA)),
        ]
        for t in TIMES:
            T = path(t) @ spatial.exp6(rng.normal(0, 5e-4, 6))
            T = spatial.pose([3.0 * (t > 7), 0, 0]) @ T  # relocalised
            six = twist_at(t) + rng.normal(0, 0.01, 6) * np.any(twist_at(t))
            if poses == "own":
                entries.append((t, "/it", bags.odometry(t, T, six)))
                continue
            entries.append((t, "/it", bags.twist_stamped(t, label, six)))
            pose = (
                bags.tf(t, "odom", "base_link", T)
                if poses == "tf"
                else bags.pose_stamped(t, "odom", T)
            )
            entries.append((t, f"/{poses}", pose))
        bags.write(tmp_path / "in.mcap", entries)
        status, text = command("check in.mcap --json")
        assert status == 0
        return json.loads(text)["/it"]

    return check


def axes_of(verdict):
    return verdict["linear_axes"], verdict["angular_axes"]


@pytest.mark.parametrize("poses", ["own", "tf", "pose"])
def test_a_right_twist_needs_nothing(check, poses):
    verdict = check(body, poses=poses)
    assert axes_of(verdict) == ("base_link", "base_link")
    assert (verdict["parameters"], verdict["time_offset"], verdict["notes"]) == ({}, 0, [])
    assert (
        verdict["residuals"]["linear"]["base_link"]
        < 0.03
        < 1
        < verdict["residuals"]["linear"]["odom"]
    )


@pytest.mark.parametrize(
    ("twist_at", "options", "axes", "parameters"),
    [
        (
            lambda t: np.r_[world(t)[:3], body(t)[3:]],
            {"poses": "own"},
            ("odom", "base_link"),
            ["linear_axes"],
        ),
        (world, {}, ("odom", "odom"), ["linear_axes", "angular_axes"]),
        (world, {"label": "odom"}, ("odom", "odom"), ["input_point"]),
        (
            body,
            {"label": "odom"},
            ("base_link",) * 2,
            ["linear_axes", "angular_axes", "input_point"],
        ),
        (
            lambda t: body(t) * [1, -1, -1, 1, -1, -1],
            {},
            ("frd", "frd"),
            ["linear_axes", "angular_axes"],
        ),
        (
            lambda t: body(t) * [-1, -1, -1, 1, 1, -1],
            {},
            ("base_link",) * 2,
            ["linear_scale", "angular_scale"],
        ),
        (
            lambda t: np.r_[body(t)[:3], np.degrees(body(t)[3:])],
            {},
            ("base_link",) * 2,
            ["angular_scale"],
        ),
        (
            lambda t: world(t - 0.123),
            {},
            ("odom", "odom"),
            ["linear_axes", "angular_axes", "time_offset"],
        ),
        (
            lambda t: body(t, lambda s: flight(s) @ T_BASE_CAMERA),
            {"label": "camera"},
            ("camera",) * 2,
            [],
        ),
        (lambda t: np.zeros(6), {"poses": "own"}, (None, None), ["twist_from_pose"]),
    ],
)
def test_the_printed_parameters_mend_the_fault(
    check, command, tmp_path, twist_at, options, axes, parameters
):
    verdict = check(twist_at, **options)
    assert (axes_of(verdict), list(verdict["parameters"])) == (axes, parameters)
    assert verdict["parameters"].get("time_offset", -0.123) == pytest.approx(-0.123, abs=0.003)
    mends = " ".join(re.findall(r"-p \S+", command("check in.mcap")[1]))
    assert (
        command(f"convert in.mcap out -p input_topic:=/it -p target_frames:=base_link {mends}")[0]
        == 0
    )
    (messages,) = bags.read(tmp_path / "out").values()
    assert len(messages) > 0.95 * len(TIMES)
    for message in messages[50:300:50]:
        t = message.header.stamp.sec - bags.START + 1e-9 * message.header.stamp.nanosec
        twist = getattr(message.twist, "twist", message.twist)
        tolerance = 0.25 if "twist_from_pose" in parameters else 0.05  # that twist is 50 ms late
        assert_allclose(bags.numbers_of(twist), body(t), atol=tolerance)


@pytest.mark.parametrize(
    ("path", "axes", "note"),
    [
        (lambda t: np.eye(4), (None, None), "too little linear motion"),
        (lambda t: spatial.pose([t, 0, 0]), (None, None), "fits base_link and odom alike"),
        (lambda t: turning(t).homogeneous, ("base_link", None), "too steady to show a time offset"),
    ],
)
def test_it_says_when_the_motion_cannot_tell(check, path, axes, note):
    verdict = check(lambda t: body(t, path), path=path)
    assert (axes_of(verdict), verdict["parameters"]) == (axes, {})
    assert note in " ".join(verdict["notes"]).replace("odom and base_link", "base_link and odom")


def test_another_bodys_twist_fits_nothing(check):
    verdict = check(lambda t: body(3 * t + 40))
    assert (axes_of(verdict), verdict["parameters"]) == ((None, None), {})
    assert "fits no axes" in verdict["notes"][0]


def test_a_gyro_and_a_plot(command, tmp_path):
    entries = [(t, "/imu", bags.imu(t, "base_link", np.degrees(body(t)))) for t in TIMES]
    entries += [(t, "/odom", bags.odometry(t, flight(t), body(t))) for t in TIMES]
    bags.write(tmp_path / "in.bag", entries)
    status, text = command("check in.bag --plot twists.png")
    assert status == 0 and "the angular part is in degrees" in text
    assert (tmp_path / "twists.png").read_bytes().startswith(b"\x89PNG")
    assert "did you mean '/imu'" in command("check in.bag --topic imo")[1]
