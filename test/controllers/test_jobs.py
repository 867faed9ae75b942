"""A pick and place and a seam, as a trajectory controller's own reference has them."""

import numpy as np
import pytest
from twist_tools_msgs.msg import Waypoint
from twist_tools_msgs.srv import MoveThrough

from support import jobs
from support.controllers import BACKENDS, STEP, largest_step, moving_time
from twist_tools.ros.messages.geometry import pose_stamped

each_backend = pytest.mark.parametrize("backend", BACKENDS)


def message(waypoint):
    return Waypoint(
        pose=pose_stamped(waypoint.pose).pose,
        path=waypoint.path,
        blend=waypoint.blend,
        max_linear_speed=waypoint.max_linear_speed or 0.0,
        free_axis=waypoint.free_axis or "",
    )


def run_after(rig, arm, approach, waypoints):
    """Return the reference through some waypoints, once the arm has been through others."""
    client = rig.probe.connect(MoveThrough, "/clik_server/move_through")
    arm.record()
    for messages in approach, list(map(message, waypoints)):
        arm.reference()
        reply = rig.probe.call(client, MoveThrough.Request(waypoints=messages))
        assert reply.success, reply.message
    return arm.reference()


@each_backend
def test_a_pick_and_place_is_one_smooth_motion(plant, serve):
    arm, rig = plant(), serve(**jobs.CYCLE_LIMITS)
    q, waypoints = jobs.pick_and_place()
    reference = run_after(rig, arm, [Waypoint(joints=q)], waypoints)
    tips = rig.chain.pose(reference[1])[:, :3, 3]
    misses = [np.linalg.norm(tips - w.pose[:3, 3], axis=1).min() - w.blend for w in waypoints]
    print(f"moving for {moving_time(reference):.2f} s")
    assert max(misses) < 1e-3 and moving_time(reference) < 3.2 and largest_step(reference) < STEP


@each_backend
def test_a_seam_is_followed_at_its_speed(plant, serve):
    arm, rig = plant(), serve(**jobs.SEAM_LIMITS)
    first, *rest = jobs.seam(0.1)
    times, positions, velocities = run_after(rig, arm, [message(first)], rest)
    tips = rig.chain.pose(positions)[:, :3, 3]
    speeds = np.linalg.norm(
        (rig.chain.jacobian(positions) @ velocities[..., None])[:, :3, 0], axis=1
    )
    distance, share = jobs.seam_errors(tips, speeds[1:] / 0.1)
    print(f"{1e3 * distance:.3f} mm and {100 * share:.2f} % off")
    assert distance < 2e-4 and share < 0.02
    assert moving_time((times, positions, velocities)) == pytest.approx(4.1, rel=0.05)
