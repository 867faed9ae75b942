"""One yardstick for arms of any size, and for joints that turn or slide."""

import numpy as np

from twist_tools.kinematics import Chain
from twist_tools.spatial import FloatArray


def joint_units(chain: Chain) -> FloatArray:
    """Return what counts as a radian for each joint, wherever one figure is given for all."""
    return np.where(chain.prismatic, 0.25, 1.0)


def clearance(chain: Chain, q: FloatArray, rows: int = 6) -> FloatArray:
    """Return the smallest singular value of the Jacobian's first rows, against the arm's size."""
    jacobian = chain.jacobian(q) * joint_units(chain)
    jacobian[..., :3, :] /= chain.reach.size
    return np.asarray(np.linalg.svd(jacobian[..., :rows, :], compute_uv=False)[..., -1], float)


def usual_rank(chain: Chain, rows: int) -> int:
    """Return the rank that the Jacobian's first rows have away from singularities."""
    jacobian = chain.jacobian(np.sqrt(np.arange(2, 2 + chain.dof)))  # at no special angles
    return int(np.linalg.matrix_rank(jacobian[:rows] * (chain.lower < chain.upper), 1e-9))
