"""RRT-Connect (Kuffner and LaValle, 2000), with balanced trees (Kuffner and LaValle, 2005) and
dynamic domains (Yershova, Jaillet, Siméon and LaValle, 2005). Each tree has a k-d tree."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, sqrt

from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.kinematics.kernels.random import next_uniform
from twist_tools.planning.kernels.edges import (
    SpacePointer,
    edge_clear,
    inner_product,
    joint_distance,
    point_between,
    point_clear,
)
from twist_tools.spatial.kernels.decorator import kernel

# `parent` is −1 at a root. `sides` are its children in the k-d tree, or −1. It is extended only
# toward samples within `domain`.
TreeNode: Any = cython.struct(parent=cython.int, sides=cython.int[2], domain=cython.double)
TreeNodePointer: Any = cython.typedef(cython.pointer(TreeNode))

# Tree 0 grows from the start and tree 1 from the goals. `top` is the root of each one's k-d tree,
# and `met` the node of each at which they are joined. Samples lie from `lower` to `upper`.
Forest: Any = cython.struct(
    space=SpacePointer,
    nodes=TreeNodePointer,
    q=cython.p_double,
    count=cython.int,
    capacity=cython.int,
    top=cython.int[2],
    size=cython.int[2],
    met=cython.int[2],
    step=cython.double,
    domain=cython.double,
    lower=JointArray,
    upper=JointArray,
    random=cython.ulonglong,
)
ForestPointer: Any = cython.typedef(cython.pointer(Forest))

Neighbour: Any = cython.struct(node=cython.int, square=cython.double)


@kernel
def node_q(forest: ForestPointer, node: cython.int) -> cython.p_double:
    return forest.q + node * forest.space.dof


@kernel
def add_node(forest: ForestPointer, tree: cython.int, parent: cython.int) -> cython.int:
    """Add the configuration that has been written after the last node's."""
    new: cython.int = forest.count
    node = forest.nodes + new
    node.parent, node.domain = parent, INFINITY
    node.sides[0] = node.sides[1] = -1
    forest.count += 1
    forest.size[tree] += 1
    slot: cython.p_int = cython.address(forest.top[tree])
    axis: cython.int = 0
    while slot[0] >= 0:
        side: cython.int = node_q(forest, new)[axis] >= node_q(forest, slot[0])[axis]
        slot = cython.address(forest.nodes[slot[0]].sides[side])
        axis = (axis + 1) % forest.space.dof
    slot[0] = new
    return new


@kernel
def nearest_node(
    forest: ForestPointer, q: cython.p_double, node: cython.int, axis: cython.int, best: Neighbour
) -> Neighbour:
    space = forest.space
    while node >= 0:
        there = node_q(forest, node)
        square = inner_product(space, there, q, q)
        if square < best.square:
            best = Neighbour(node, square)
        across = (q[axis] - there[axis]) * space.weight[axis]
        side: cython.int = across >= 0.0
        axis = (axis + 1) % space.dof
        best = nearest_node(forest, q, forest.nodes[node].sides[side], axis, best)
        node = forest.nodes[node].sides[1 - side] if across * across < best.square else -1
    return best


@kernel
def extend_tree(
    forest: ForestPointer, tree: cython.int, node: cython.int, target: cython.p_double
) -> cython.int:
    """Take one step from a node toward a target. Return the new node, or −1 if it is blocked."""
    if forest.count == forest.capacity:
        return -1
    space, start, end = forest.space, node_q(forest, node), node_q(forest, forest.count)
    share = forest.step / max(joint_distance(space, start, target), forest.step)
    point_between(space, start, target, share, end)
    if point_clear(space, end) and edge_clear(space, start, end):
        return add_node(forest, tree, node)
    return -1


@kernel
def grow_forest(forest: ForestPointer) -> cython.bint:
    """Extend the smaller tree toward a sample, and tell whether the other then connects to it."""
    sample = cython.declare(JointArray)
    for i in range(forest.space.dof):
        share = next_uniform(cython.address(forest.random))
        sample[i] = forest.lower[i] + share * (forest.upper[i] - forest.lower[i])
    tree: cython.int = forest.size[1] < forest.size[0]
    near = nearest_node(forest, sample, forest.top[tree], 0, Neighbour(-1, INFINITY))
    if sqrt(near.square) > forest.nodes[near.node].domain:
        return False
    new: cython.int = extend_tree(forest, tree, near.node, sample)
    if new < 0:
        forest.nodes[near.node].domain = forest.domain
        return False
    target = node_q(forest, new)
    node = nearest_node(forest, target, forest.top[1 - tree], 0, Neighbour(-1, INFINITY)).node
    while node >= 0 and joint_distance(forest.space, node_q(forest, node), target) > 1e-9:
        node = extend_tree(forest, 1 - tree, node, target)
    forest.met[tree], forest.met[1 - tree] = new, node
    return node >= 0
