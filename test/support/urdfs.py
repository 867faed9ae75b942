"""Small URDFs, written in a line or two."""

import re

import numpy as np

LIMIT = '<limit lower="-2" upper="2" velocity="1" effort="1"/>'


def joint(name, parent, child, kind="revolute", xyz="0 0 0.3", axis="0 1 0", inner=LIMIT):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}"/><axis xyz="{axis}"/>{inner}</joint>'
    )


def robot(*joints):
    """Return a URDF with the first joint on line 2, and a link for each that the joints name."""
    names = dict.fromkeys(re.findall(r'link="([^"]*)"', "".join(joints)))
    links = "".join(f'<link name="{name}"/>' for name in names)
    return "\n".join(['<robot name="test">', *joints, links, "</robot>"])


def random_arm(count, seed, size=1.0, kinds=("revolute", "continuous", "prismatic")):
    """Return an arm from l0 to l<count>, with skew axes and joints of every kind."""
    rng = np.random.default_rng(seed)
    joints = []
    for i in range(count):
        kind = rng.choice(kinds)
        xyz = " ".join(map(str, rng.normal(size=3) * size / count))
        axis = " ".join(map(str, rng.normal(size=3)))
        lower, upper = rng.uniform(0.5, 3, 2) * (0.1 * size if kind == "prismatic" else 1)
        limit = f'<limit lower="{-lower}" upper="{upper}" velocity="1" effort="1"/>'
        joints.append(joint(f"j{i}", f"l{i}", f"l{i + 1}", kind, xyz, axis, limit))
    return robot(*joints)


def with_shapes(urdf, **shapes):
    """Give links of `robot()` a collision shape each, as `link="<sphere …/>"` or (that, xyz)."""
    for link, shape in shapes.items():
        geometry, xyz = (shape, "0 0 0") if isinstance(shape, str) else shape
        collision = f'<collision><origin xyz="{xyz}"/><geometry>{geometry}</geometry></collision>'
        urdf = urdf.replace(f'<link name="{link}"/>', f'<link name="{link}">{collision}</link>')
    return urdf


def gantry(shape='<sphere radius="0.05"/>'):
    """Return an arm whose q is the position of its link `head`, which has this shape."""
    limit = '<limit lower="-5" upper="5" velocity="1" effort="1"/>'
    links, axes = ["base", "bridge", "carriage", "head"], ["1 0 0", "0 1 0", "0 0 1"]
    joints = [
        joint("xyz"[i], links[i], links[i + 1], "prismatic", "0 0 0", axes[i], limit)
        for i in range(3)
    ]
    return with_shapes(robot(*joints), head=shape)


def gantry_and_lift():
    """Return `gantry()` with a second ball, `other`, at (1, 0, lift), off the chain."""
    limit = '<limit lower="0.2" upper="3" velocity="1" effort="1"/>'
    lift = joint("lift", "base", "other", "prismatic", "1 0 0", "0 0 1", limit)
    urdf = gantry().replace("</robot>", f'{lift}<link name="other"/></robot>')
    return with_shapes(urdf, other='<sphere radius="0.05"/>')
