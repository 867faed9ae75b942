"""Goals in a scene: refused if their path collides, and braked if it comes to."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.collisions import CoalScene
from support.driving import COMMAND_TYPES, limits_passed, simulate
from support.robots import ARMS
from support.urdfs import gantry_and_lift
from twist_tools import Chain, InvalidInputError, Scene, Status, spatial
from twist_tools.control import Driver, Simulation

UR5 = ARMS["ur5"].chain()
GANTRY = Chain.from_urdf(gantry_and_lift(), tip="head")
START, GOAL = (0.0, 0.0, 1.0), spatial.pose([2, 0, 1])
QUICK = {"max_linear_speed": 1.0, "max_joint_speed": 4.0, "max_joint_acceleration": 10.0}


@pytest.mark.parametrize("name", ["z1", "baxter"])
def test_the_simulated_arm_starts_clear(name):
    simulation = Simulation(ARMS[name].chain())
    assert not simulation.driver.scene.collides(simulation.arm.q)


def test_the_default_scene_has_the_floor():
    chain = ARMS["demo"].chain()
    simulation = Simulation(chain)
    goal = chain.pose(simulation.arm.q)
    goal[2, 3] = -0.02
    outcome = simulation.move_to(goal).outcome
    assert outcome.status == Status.COLLISION and not simulation.driver.execution
    assert "'wrist_3_link' touches 'floor'" in outcome.message
    assert "% of the way along the straight line, with the tool at" in outcome.message
    assert Simulation(chain, scene=False).move_to(goal).outcome.success
    with pytest.raises(InvalidInputError, match="expected a Scene, or False"):
        Driver(chain, scene="cell.yaml")


@pytest.mark.parametrize("allow_reconfigure", [False, True])
def test_what_is_driven_is_clear_and_only_what_collides_is_refused(allow_reconfigure):
    scene = Scene(UR5)
    coal, q = CoalScene(ARMS["ur5"].urdf, scene), UR5.random_configurations(400, seed=7)
    random, statuses = np.random.default_rng(0), []
    for start in q[~scene.collides(q)][:40]:
        goal = UR5.pose(np.clip(start + random.uniform(-0.6, 0.6, 6), UR5.lower, UR5.upper))
        checked, free = (simulate(UR5, start, drive=QUICK, scene=s).driver for s in (scene, False))
        plan, unchecked = (
            driver.move_to(goal, 0.0, allow_reconfigure=allow_reconfigure).plan
            for driver in (checked, free)
        )
        statuses.append(plan.status)
        if plan.success:
            assert not any(map(coal.collides, plan.spline.knot_positions()[::4]))
        elif unchecked.success:
            assert plan.status == Status.COLLISION and not checked.execution
            assert any(coal.is_within(x, 0.002) for x in unchecked.spline.knot_positions())
    assert statuses.count(Status.SUCCESS) > 10 and statuses.count(Status.COLLISION) > 2


def test_a_millimetre_plate_refuses_a_fast_goal():
    scene = Scene(GANTRY)
    scene.add_box("plate", [0.001, 1, 1], spatial.pose([0.5, 0, 1]))
    outcome = simulate(GANTRY, START, drive=QUICK, scene=scene).move_to(GOAL).outcome
    assert "22 % of the way" in outcome.message and "'head' touches 'plate'" in outcome.message


def under_way(command_type="trajectory"):
    simulation = simulate(GANTRY, START, command_type, QUICK, Scene(GANTRY))
    handle = simulation.driver.move_to(GOAL, simulation.now)
    simulation.run(0.6)
    assert 0.2 < simulation.arm.q[0] < 0.5
    return simulation, simulation.driver.scene, handle


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
@pytest.mark.parametrize("intruder", ["ball", "other"])
def test_it_brakes_for_what_comes_into_the_rest_of_its_path(command_type, intruder):
    simulation, scene, handle = under_way(command_type)
    if intruder == "ball":
        scene.add_sphere("ball", 0.05, spatial.pose([1, 0, 1]))
    else:
        scene.set_joints({"lift": 1.0})
    simulation.run(2.0)
    assert handle.outcome.status == Status.COLLISION and repr(intruder) in handle.outcome.message
    assert simulation.arm.q[0] < 0.9 and not limits_passed(simulation)


def test_it_goes_on_past_changes_behind_and_beside_it():
    simulation, scene, handle = under_way()
    scene.add_sphere("behind", 0.05, spatial.pose(START))
    simulation.run(3.0, lambda: scene.set_joints({"lift": 0.5 + 0.3 * np.sin(simulation.now)}))
    assert handle.outcome.success


def test_it_stops_at_a_new_contact_and_then_backs_out():
    simulation, scene, handle = under_way()
    scene.add_box("crate", [1.6, 1, 1], spatial.pose([0.2, 0, 1.5]))
    simulation.run(1.0)
    assert "'head' now touches 'crate'" in handle.outcome.message
    here = GANTRY.pose(simulation.arm.q)
    assert simulation.move_to(spatial.pose([0, 0, 0.01]) @ here).outcome.status == Status.COLLISION
    assert simulation.move_to(spatial.pose([0, 0, -0.2]) @ here).outcome.success


def test_with_a_planner_the_rest_is_checked_on_a_thread():
    simulation = simulate(GANTRY, START, drive=QUICK)
    with ThreadPoolExecutor(1) as pool:
        simulation.driver = driver = Driver(GANTRY, simulation.driver.settings, pool)
        simulation.run(0.5)
        handle = driver.move_to(GOAL, simulation.now)
        handle.planning.result()
        simulation.run(0.3)
    driver.scene.set_joints({"lift": 1.0})
    # Simulated time outruns the clock, so each step waits for the check.
    simulation.run(1.0, lambda: driver._guard._check and driver._guard._check.result())
    assert handle.outcome.status == Status.COLLISION and simulation.arm.q[0] < 0.9


def test_without_its_meshes_nothing_moves():
    chain = Chain.from_urdf(ARMS["ur5"].urdf.read_text(), "base_link", "tool0")
    simulation = Simulation(chain)
    outcome = simulation.move_to(spatial.pose([0, 0, 0.01]) @ chain.pose(simulation.arm.q)).outcome
    assert outcome.status == Status.COLLISION and "base.stl" in outcome.message
    assert simulation.driver.jog([0.1, 0, 0, 0, 0, 0], simulation.now) == outcome
