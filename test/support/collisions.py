"""Scenes for real arms, and Pinocchio with coal as the oracle for them."""

import copy
from itertools import combinations, permutations

import coal
import numpy as np
import pinocchio as pin

from support.robots import ARMS, ROBOTS, Oracle, random_configurations
from twist_tools import Scene, spatial

SHARE = ROBOTS.parents[1]


def clutter(chain, count=12, seed=0):
    """Return (kind, dimensions, pose) of boxes, cylinders and spheres around an arm's reach."""
    rng = np.random.default_rng(seed)
    size = chain.reach.size * min(1.0, 12 / count) ** (1 / 3)
    tips = chain.pose(random_configurations(chain, 20 * count, seed))[:, :3, 3]
    outward = np.linalg.norm(tips - chain.reach.tip.centre, axis=1) > 0.55 * chain.reach.size
    objects = []
    for i, position in enumerate(tips[outward & (tips[:, 2] > 0)][:count]):
        kind, numbers = [("box", 3), ("cylinder", 2), ("sphere", 1)][i % 3]
        dimensions = size * rng.uniform(0.05, 0.2, numbers)
        dimensions[0] *= 1.0 if kind == "box" else 0.5
        objects.append((kind, dimensions, spatial.pose(position, rpy=rng.uniform(-3, 3, 3))))
    assert len(objects) == count
    return objects


def scene_with(chain, objects, **options):
    return add_objects(Scene(chain, **options), objects)


def add_objects(scene, objects):
    with scene.transaction():
        for i, (kind, dimensions, pose) in enumerate(objects):
            arguments = [dimensions] if kind == "box" else dimensions
            getattr(scene, f"add_{kind}")(f"object {i}", *arguments, pose)
    return scene


class CoalScene:
    """The same bodies in Pinocchio, on the full meshes. Of a `Scene` it takes only which pairs to
    skip, whether there is a floor, and the positions of the joints off the chain."""

    def __init__(self, urdf, scene, objects=()):
        chain = scene.chain
        self.oracle = oracle = Oracle(urdf, chain)
        self.model, self.data = oracle.model, oracle.data
        self.others = sum((oracle.column(name) * q for name, q in scene.joints.items()), 0.0)
        self.geometry = pin.buildGeomFromUrdf(
            self.model, str(urdf), pin.COLLISION, package_dirs=[str(SHARE)]
        )
        self.names = [self.model.frames[g.parentFrame].name for g in self.geometry.geometryObjects]
        pin.framesForwardKinematics(self.model, self.data, self.configuration(chain.mid_range))
        T_world_base = self.data.oMf[oracle.base].copy()
        self._scene, self._T_world_base = scene, T_world_base
        if scene.floor:
            slab = pin.SE3(spatial.pose([0, 0, -2.0]))
            self._add("floor", coal.Box(8.0, 8.0, 4.0), 0, T_world_base * slab)
            tip = self.model.frames[oracle.tip]
            self._add("tool point", coal.Sphere(1e-7), tip.parentJoint, tip.placement)
        self._finish(objects)

    def with_objects(self, objects):
        """Return this empty scene with objects in it. The meshes are not read again."""
        twin = copy.copy(self)
        twin.geometry, twin.names = self.geometry.copy(), list(self.names)
        twin.geometry.removeAllCollisionPairs()
        twin._finish(objects)
        return twin

    def _finish(self, objects):
        """Add the objects, and then the pairs."""
        oracle, scene = self.oracle, self._scene
        shapes = {"box": coal.Box, "cylinder": coal.Cylinder, "sphere": coal.Sphere}
        for i, (kind, dimensions, pose) in enumerate(objects):
            self._add(
                f"object {i}", shapes[kind](*dimensions), 0, self._T_world_base * pin.SE3(pose)
            )
        driven = {i + 1 for i in np.flatnonzero(oracle.gearing.any(axis=1))}
        movers = [
            driven & set(self.model.supports[g.parentJoint]) for g in self.geometry.geometryObjects
        ]
        skipped = set(map(frozenset, scene.skipped))
        for a, b in combinations(range(len(self.names)), 2):
            pair = {self.names[a], self.names[b]}
            checked = "tool point" not in pair or "floor" in pair
            if checked and movers[a] != movers[b] and pair not in skipped:
                self.geometry.addCollisionPair(pin.CollisionPair(a, b))
        self.state = self.geometry.createData()
        for request in self.state.collisionRequests:
            request.enable_contact = False

    @classmethod
    def cluttered(cls, name, count=12):
        """Return a scene for one of `ARMS`, and its oracle."""
        chain = ARMS[name].chain()
        objects = clutter(chain, count)
        scene = scene_with(chain, objects)
        return scene, cls(ARMS[name].urdf, scene, objects)

    def _add(self, name, shape, joint, placement):
        self.geometry.addGeometryObject(pin.GeometryObject(name, joint, placement, shape))
        self.names.append(name)

    def configuration(self, q):
        oracle = self.oracle
        whole = oracle.gearing @ q + oracle.offsets + self.others
        return pin.integrate(self.model, oracle.neutral, whole)

    def collides_at(self, whole):
        """Take a configuration of the whole robot, and stop at the first contact."""
        return pin.computeCollisions(self.model, self.data, self.geometry, self.state, whole, True)

    def distance_at(self, whole):
        pair = pin.computeDistances(self.model, self.data, self.geometry, self.state, whole)
        return max(self.state.distanceResults[pair].min_distance, 0.0)

    def collides(self, q):
        return self.collides_at(self.configuration(q))

    def is_within(self, q, distance):
        """Tell whether some pair is within a distance. It is quicker than finding the least."""
        for request in self.state.collisionRequests:
            request.security_margin = distance
        try:
            return self.collides(q)
        finally:
            for request in self.state.collisionRequests:
                request.security_margin = 0.0

    def distance_from(self, name, point):
        """Return how far a point in the base link is from a body, as it was last placed."""
        T_world_base = pin.updateFramePlacement(self.model, self.data, self.oracle.base)
        dot = coal.Sphere(1e-7), coal.Transform3s(np.eye(3), T_world_base.act(point))
        return min(
            coal.distance(
                shape.geometry,
                coal.Transform3s(T.rotation, T.translation),
                *dot,
                coal.DistanceRequest(),
                coal.DistanceResult(),
            )
            for own, shape, T in zip(
                self.names, self.geometry.geometryObjects, self.state.oMg, strict=True
            )
            if own == name
        )

    def encloses(self, q, names):
        """Tell whether a point of one body is inside a mesh of the other.

        It sums the triangles' solid angles (Van Oosterom and Strackee, 1983).
        """
        self.collides(q)  # places the bodies
        bodies = list(zip(self.names, self.geometry.geometryObjects, self.state.oMg, strict=True))
        for (outer, mesh, T_mesh), (inner, shape, T_shape) in permutations(bodies, 2):
            if {outer, inner} == set(names) and isinstance(mesh.geometry, coal.BVHModelBase):
                is_mesh = isinstance(shape.geometry, coal.BVHModelBase)
                point = T_shape.act(shape.geometry.vertex(0) if is_mesh else np.zeros(3))
                model = mesh.geometry
                corners = [
                    (t[0], t[1], t[2]) for t in map(model.tri_indices, range(model.num_tris))
                ]
                rays = (model.vertices() - T_mesh.actInv(point))[corners]
                a, b, c = np.moveaxis(rays / np.linalg.norm(rays, axis=2, keepdims=True), 1, 0)
                spread = 1 + np.sum(a * b + b * c + c * a, axis=1)
                if abs(np.arctan2(np.sum(a * np.cross(b, c), axis=1), spread).sum()) > np.pi:
                    return True
        return False

    def distance(self, q):
        return self.distance_at(self.configuration(q))


def near_contact(scene, count, seed=0):
    """Return configurations within a few millimetres of where bodies meet, on either side."""
    chain, rng = scene.chain, np.random.default_rng(seed)
    pool = random_configurations(chain, max(count, 500), seed + 100)
    hit = scene.collides(pool)
    clear, colliding = rng.choice(pool[~hit], count), rng.choice(pool[hit], count)
    way = colliding - clear
    way /= np.linalg.norm(way, axis=1, keepdims=True)
    for _ in range(14):
        middle = (clear + colliding) / 2
        hit = scene.collides(middle)[:, None]
        clear, colliding = np.where(hit, clear, middle), np.where(hit, middle, colliding)
    return clear + way * rng.normal(0.0, 0.003 / chain.reach.size, (count, 1))
