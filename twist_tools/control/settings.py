"""What a user can set about driving an arm. Nodes declare these fields as parameters."""

from dataclasses import dataclass

from twist_tools.planning import LimitSettings
from twist_tools.settings import Settings, setting


@dataclass(frozen=True)
class ControllerSettings(Settings):
    """The controller that takes the commands."""

    command_type: str = setting(
        "trajectory",
        "What the controller takes: a JointTrajectory, or an array of positions or velocities.",
        choices=("trajectory", "position", "velocity"),
    )
    controller_joints: tuple[str, ...] = setting(
        (),
        "The controller's own joints, in its order. Without `controller`, it is required for the "
        "two array types, and for a trajectory controller that has joints off the chain.",
    )


@dataclass(frozen=True)
class DriveSettings(ControllerSettings, LimitSettings):
    """The closed loop. For a prismatic joint, each figure in radians counts as a quarter in m."""

    rate: float = setting(100.0, "Rate of the control loop (Hz).", limits=(50, 1000))
    goal_position_tolerance: float = setting(
        1e-3,
        "Distance within which a motion has arrived, unless its request says (m).",
        limits=(1e-6, 1),
    )
    goal_orientation_tolerance: float = setting(
        1e-2,
        "Angle within which a motion has arrived, unless its request says (rad).",
        limits=(1e-6, 3.2),
    )
    arm_lag: float = setting(
        0.04, "How long the joint states of a healthy arm trail its commands (s).", limits=(0, 0.5)
    )
    max_lead: float = setting(
        0.05, "How far a joint may fall behind before the command waits (rad).", limits=(0.005, 0.3)
    )
    max_tracking_error: float = setting(
        0.5, "How far a joint may be off before the motion fails at once (rad).", limits=(0.01, 3)
    )
    max_trim: float = setting(
        0.03, "The most that is added to a joint's command against sag (rad).", limits=(0, 0.2)
    )
    joint_state_timeout: float = setting(
        0.25, "Time without joint states after which the arm is stopped (s).", limits=(0.01, 5)
    )
    stream_timeout: float = setting(
        0.25, "Time without a message after which a stream ends (s).", limits=(0.01, 5)
    )
    max_command_age: float = setting(
        1.0,
        "How far a twist's or a target's stamp may be from now; a zero stamp is now (s).",
        limits=(0.01, 1e10),
    )


@dataclass(frozen=True)
class ArmSettings(ControllerSettings):
    """The simulated arm. It is ideal by default, but for a little lag."""

    initial_positions: tuple[float, ...] = setting(
        (), "Where the chain's joints start, from base to tip (rad or m); empty for a bent pose."
    )
    lag: float = setting(0.01, "Time constant of each joint's servo (s).", limits=(0, 5))
    delay: float = setting(0.0, "Delay from the controller to the servos (s).", limits=(0, 5))
    noise: float = setting(0.0, "Standard deviation on the joint states (rad).", limits=(0, 1))
    sag: float = setting(
        0.0, "Each joint hangs below its command by this times its cosine (rad).", limits=(0, 0.2)
    )
    speed_scaling: float = setting(1.0, "The pendant's speed slider.", limits=(0, 1))
