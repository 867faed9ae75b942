"""A serial arm: its joints, their limits, its pose and its Jacobians."""

import copy
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twist_tools import spatial
from twist_tools.errors import GimbalLockError
from twist_tools.kinematics._forward import (
    checked_pose,
    checked_stack,
    checked_vector,
    pack_arm,
    tip_jacobians,
    tip_poses,
)
from twist_tools.kinematics.reach import Reach, find_reach
from twist_tools.kinematics.route import Route
from twist_tools.kinematics.singularity import SingularityReport, report_singularity
from twist_tools.spatial import FloatArray, ReferenceFrame
from twist_tools.urdf.document import Source
from twist_tools.urdf.packages import Paths
from twist_tools.urdf.robot import Robot


class Chain:
    """The joints between two links of a robot. It never changes, so threads may share it.

    A configuration `q` holds the independent joints from base to tip, in radians or metres.
    Each method takes one, or a stack of N. These read-only arrays have one entry a joint:

    - `lower`, `upper`: the limits; ±inf for a continuous joint.
    - `velocity_limits`, `acceleration_limits`, `jerk_limits`: inf where the URDF gives none.
    - `mid_range`: the middle of the limits; 0 for a continuous joint.
    - `continuous`: whether the joint has no limits, and a whole turn of it changes nothing.
    - `prismatic`: whether the joint slides.
    """

    def __init__(
        self,
        robot: Robot,
        base: str | None = None,
        tip: str | None = None,
        *,
        tool: ArrayLike | None = None,
        locked: Mapping[str, float] | None = None,
    ) -> None:
        self.robot = robot
        self.route = route = Route(robot, base, tip, locked or {})
        self.base, self.tip = route.base, route.tip
        self.warnings = tuple(route.warnings)
        variables = route.variables
        self.dof = len(variables)
        self.joint_names = tuple(v.joint.name for v in variables)
        self.lower: FloatArray = _frozen(v.lower for v in variables)
        self.upper: FloatArray = _frozen(v.upper for v in variables)
        self.velocity_limits: FloatArray = _frozen(v.velocity for v in variables)
        self.acceleration_limits: FloatArray = _frozen(v.acceleration for v in variables)
        self.jerk_limits: FloatArray = _frozen(v.jerk for v in variables)
        self.mid_range: FloatArray = _frozen(_middle(v.lower, v.upper) for v in variables)
        self.continuous = _frozen(
            route.is_periodic(i) and -v.lower == v.upper == np.inf for i, v in enumerate(variables)
        )
        self.prismatic = _frozen(v.joint.kind == "prismatic" for v in variables)
        self._attach(np.eye(4), np.eye(4) if tool is None else tool)

    @classmethod
    def from_urdf(
        cls,
        source: Source,
        base: str | None = None,
        tip: str | None = None,
        *,
        tool: ArrayLike | None = None,
        locked: Mapping[str, float] | None = None,
        xacro_args: Mapping[str, object] | None = None,
        package_paths: Paths = (),
        joint_limits: str | os.PathLike[str] | None = None,
    ) -> "Chain":
        """Load the path of a URDF or .xacro file, or URDF text.

        `base` defaults to the tree's root, and `tip` to its moving end if it has only one.
        `tool` is a pose in the tip link, which then counts as the tip. `locked` gives the
        positions of joints to hold, which are left out of `q`. The rest is for `Robot.from_urdf`.
        """
        robot = Robot.from_urdf(
            source, xacro_args, package_paths=package_paths, joint_limits=joint_limits
        )
        return cls(robot, base, tip, tool=tool, locked=locked)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """NumPy makes a copied or unpickled array writable."""
        for name, value in state.items():
            setattr(self, name, _frozen(value) if isinstance(value, np.ndarray) else value)

    def with_tool(self, T_tip_tool: ArrayLike) -> "Chain":
        """Return this chain with its tip moved on by a fixed pose."""
        chain = copy.copy(self)
        chain._attach(self.tool, T_tip_tool)
        return chain

    def _attach(self, T_link_tip: FloatArray, T_tip_tool: ArrayLike) -> None:
        self.tool: FloatArray = _frozen(T_link_tip @ checked_pose(T_tip_tool, "tool"))
        self.packed = pack_arm(self.route, self.route.T_last_tip @ self.tool)  # see kernels/arm.py
        self.reach: Reach = find_reach(self.route, self.tool, self.mid_range)

    def __repr__(self) -> str:
        return f"<Chain of {self.dof} joints from {self.base!r} to {self.tip!r}>"

    def configuration(self, q: ArrayLike, name: str = "q") -> FloatArray:
        """Return a copy of the argument `name`, which must hold one finite number a joint."""
        return checked_vector(q, name, self.dof)

    def configurations(self, q: ArrayLike, name: str = "q") -> FloatArray:
        """Return a copy of the argument `name` as a stack of at least one configuration."""
        return checked_stack(q, name, self.dof)

    def random_configurations(self, count: int, seed: int = 0) -> FloatArray:
        """Draw a stack evenly from the limits, and from one turn where there are none."""
        return draw_within(self.lower, self.upper, count, seed)

    def pose(self, q: ArrayLike) -> FloatArray:
        """Return T_base_tip."""
        return tip_poses(self.packed, q)

    def jacobian(
        self, q: ArrayLike, frame: ReferenceFrame = ReferenceFrame.LOCAL_WORLD_ALIGNED
    ) -> FloatArray:
        """Return the 6×n matrix from joint rates to the tip's twist. The world is the base."""
        return tip_jacobians(self.packed, q, frame)

    def euler_angles(self, q: ArrayLike, axes: str = "sxyz") -> FloatArray:
        """Return the tip's orientation φ in one of transforms3d's 24 conventions."""
        return spatial.euler_angles(self.pose(q), axes)

    def analytical_jacobian(self, q: ArrayLike, axes: str = "sxyz") -> FloatArray:
        """Return the 6×n matrix from joint rates to (v, φ̇), or raise `GimbalLockError`."""
        try:
            return spatial.to_analytical(self.jacobian(q), self.euler_angles(q, axes), axes)
        except GimbalLockError as error:
            singular = self.singularity(np.atleast_2d(q)[error.index]).arm_singular
            arm = "The arm is singular there too" if singular else "The arm itself is not singular"
            raise GimbalLockError(f"{error}. {arm}", error.index) from None

    def geometric_jacobian(
        self, q: ArrayLike, analytical: ArrayLike, axes: str = "sxyz"
    ) -> FloatArray:
        """Return the `LOCAL_WORLD_ALIGNED` Jacobian, from the analytical one at q."""
        return spatial.to_geometric(analytical, self.euler_angles(q, axes), axes)

    def singularity(self, q: ArrayLike, axes: str = "sxyz") -> SingularityReport:
        """Report how near the arm is to a singularity and, apart from that, its Euler angles."""
        E = spatial.euler_rate_matrix(self.euler_angles(q, axes), axes)
        return report_singularity(self.jacobian(q), self.unitless_singular_values(q), E)

    def unitless_singular_values(self, q: ArrayLike, rows: int = 6) -> FloatArray:
        """Return those of the Jacobian's first rows, with lengths in units of the arm's size.

        The last is the measure of how near the arm is to a singularity.
        """
        J = self.jacobian(q) * np.where(self.prismatic, self.reach.size, 1.0)
        J[..., :3, :] /= self.reach.size
        return np.asarray(np.linalg.svd(J[..., :rows, :], compute_uv=False), float)


def _frozen(values: Iterable[Any]) -> NDArray[Any]:
    array = np.array(list(values))
    array.flags.writeable = False
    return array


def _middle(lower: float, upper: float) -> float:
    return 0.5 * lower + 0.5 * upper if upper - lower < np.inf else min(max(0.0, lower), upper)


def draw_within(lower: ArrayLike, upper: ArrayLike, count: int, seed: int) -> FloatArray:
    """Return `count` rows of numbers between limits. An infinite limit counts as ±π."""
    lower, upper = np.asarray(lower), np.asarray(upper)
    low = np.where(np.isfinite(lower), lower, np.minimum(-np.pi, upper))
    high = np.where(np.isfinite(upper), upper, np.maximum(np.pi, lower))
    return np.random.default_rng(seed).uniform(low, high, (count, len(low)))
