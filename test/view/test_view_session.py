"""The view's behaviour, with no server and no browser."""

import numpy as np
import pytest

from support.robots import ARMS
from twist_tools import Scene, Status, spatial
from twist_tools.collision.scene_editor import SceneEditor
from twist_tools.control.simulation import bent_pose
from twist_tools.view import notes
from twist_tools.view.session import Session

ARM = ARMS["demo"]


def down(x, y, z):
    return spatial.pose([x, y, z], rpy=[np.pi, 0, 0])


@pytest.fixture
def session(tmp_path):
    chain = ARM.chain()
    return Session(chain, bent_pose(chain), SceneEditor(Scene(chain)), file=tmp_path / "scene.yaml")


@pytest.mark.parametrize("name", ["demo", "ur5", "panda"])
def test_the_arm_follows_a_drag_without_a_jump(name):
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    session = Session(chain, bent_pose(chain), None)
    for _ in range(20):
        before = session.q
        session.set_goal(spatial.pose([-0.002, 0.01, -0.005]) @ session.goal)
        assert oracle.confirms(session.q, session.goal)
        assert abs(session.q - before).max() < 0.1
    assert "not checked" in notes.goal_note(session, session.contacts())


def test_an_arm_of_five_joints_follows_the_position():
    chain = ARMS["so101"].chain()
    session = Session(chain, chain.mid_range, None)
    session.set_goal(spatial.pose([0.2, 0.1, 0.1]))
    assert chain.pose(session.q)[:3, 3] == pytest.approx([0.2, 0.1, 0.1], abs=1e-4)
    session.set_hold("position and orientation")
    assert "5 joints" in session.failure


def test_steps_go_round_the_clear_solutions(session):
    session.set_goal(down(0.35, 0.2, 0.3))
    seen = []
    for _ in session.solutions:
        seen.append(session.shown)
        assert ARM.oracle().confirms(session.shown, session.goal) and not session.contacts()
        session.step(1)
    assert len(np.unique(np.round(seen, 2), axis=0)) == len(seen) > 1
    assert np.array_equal(session.shown, seen[0])
    session.step(-1)
    session.set_goal(down(0.35, 0.21, 0.3))
    assert abs(session.shown - seen[-1]).max() < 0.1


def test_every_pair_that_touches_is_named(session):
    session.editor.add_box("crate", [0.02] * 3, down(0.4, 0, 0.3))
    session.editor.add_box("ring", [0.3, 0.3, 0.01], down(0, 0, 0.13))
    session.set_goal(down(0.4, 0, 0.3))
    assert sorted(session.contacts()) == [("shoulder_link", "ring"), ("wrist_3_link", "crate")]
    assert session.scene.collides(session.q)


def test_a_goal_out_of_reach_is_refused_and_the_branch_is_kept(session):
    home = session.goal
    session.set_goal(down(-3, 0, 0.3))
    session.step(1)
    session.make_plan("free")
    assert "out of reach" in notes.goal_note(session, [])
    assert "Refused: OUT_OF_REACH" in notes.plan_note(session)
    session.set_goal(home)
    assert session.is_at_start and not session.plan


def test_a_plan_goes_round_what_stops_a_line(session):
    session.editor.add_box("wall", [0.2, 0.02, 0.45], spatial.pose([0.42, 0.17, 0.225]))
    session.set_goal(down(0.3, 0.38, 0.3))
    session.make_plan("line")
    assert session.plan.status == Status.COLLISION and "wall" in notes.plan_note(session)
    session.make_plan("free")
    assert f"{session.plan.duration:.2f} s" in notes.plan_note(session) and session.is_at_start
    for time in np.linspace(0, session.plan.duration + 1, 50):
        session.seek(time)
        assert not session.contacts()
    assert session.time == session.plan.duration
    assert session.shown == pytest.approx(session.q)
    session.start_here()
    assert session.is_at_start and session.goal == pytest.approx(down(0.3, 0.38, 0.3), abs=1e-4)


def test_after_a_line_the_solution_is_the_one_that_it_ends_in(session):
    session.set_goal(down(0.35, 0.2, 0.3))
    near = session.q
    session.step(1)
    session.make_plan("line")
    assert session.plan.success and session.q == pytest.approx(near, abs=1e-3)


def test_a_cancelled_plan_is_no_refusal(session):
    session.set_goal(down(0.35, 0.2, 0.3))
    session.make_plan("line", lambda: True)
    assert session.plan is None


def test_each_change_of_the_scene_drops_the_plan(session):
    session.set_goal(down(0.4, -0.2, 0.3))
    for change in (
        session.add_box,
        lambda: session.move_selected(spatial.pose([-0.5, 0, 0.1])),
        lambda: session.resize_selected([0.1, 0.1, 0.1]),
        session.remove_selected,
    ):
        session.make_plan("free")
        assert session.plan.success
        change()
        assert session.plan is None
    assert not session.scene.objects


def test_saving_says_where_and_what_was_spared(session):
    session.add_box()
    session.file.write_text("notes of mine")
    assert "scene_2.yaml; scene.yaml holds something else" in session.save()
    assert session.save().endswith("scene_2.yaml")


def test_names_stay_text(session):
    session.editor.add_box("<img src=x>", [0.1] * 3, session.goal)
    session.set_goal(session.goal @ spatial.pose([0, 0, 0.02]))
    session.make_plan("free")
    for note in notes.goal_note(session, session.contacts()), notes.plan_note(session):
        assert "&lt;img src=x&gt;" in note and "<img" not in note
