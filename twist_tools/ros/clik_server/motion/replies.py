"""From a goal's handle to the fields of its reply and its feedback."""

from typing import Any

from twist_tools_msgs.action import FollowWaypoints, ReachPose
from twist_tools_msgs.msg import Slowdown

from twist_tools.control import GoalHandle, Outcome
from twist_tools.ros.messages.commands import NodeTime, trajectory_message
from twist_tools.spatial import FloatArray


def fill_reply(reply: Any, motion: GoalHandle, time: NodeTime) -> Outcome:
    """Write all but the outcome, and return that. A long trajectory takes many control steps."""
    names, plan, outcome = motion.goal.chain.joint_names, motion.plan, motion.outcome
    assert outcome
    reply.position_error, reply.orientation_error = motion.position_error, motion.orientation_error
    if motion.q is not None:
        reply.solution.name, reply.solution.position = names, motion.q.tolist()
    if not plan:
        return outcome
    reply.position_deviation = plan.position_deviation
    reply.orientation_deviation = plan.orientation_deviation
    reply.joint_travel, reply.reconfigured = plan.joint_travel, plan.reconfigured
    if plan.success:
        reply.trajectory = trajectory_message(plan.trajectory, names, time)
    if motion.goal.is_list:
        reply.failed_waypoint = -1 if plan.failed_waypoint is None else plan.failed_waypoint
        reply.waypoints_passed = motion.waypoints_passed
        reply.waypoint_times = plan.waypoint_times.tolist()
        reply.slowdowns = [Slowdown(**slowdown._asdict()) for slowdown in plan.slowdowns]
    if outcome.success and not motion.is_plan_only:
        return outcome._replace(message=outcome.message + plan.remark)
    return outcome


def feedback(motion: GoalHandle, q: FloatArray) -> Any:
    is_list = motion.goal.is_list
    message = FollowWaypoints.Feedback() if is_list else ReachPose.Feedback()
    message.progress = motion.progress
    message.position_error, message.orientation_error = motion.goal.errors(q)
    if is_list:
        message.waypoints_passed = motion.waypoints_passed
    return message
