"""Whatever the node's ROS clock does, the controller's reference makes no step."""

import signal
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest
from builtin_interfaces.msg import Time
from rosgraph_msgs.msg import Clock

from support.controllers import BACKENDS, FORWARD_BACKENDS, STEP, largest_step, under_way
from twist_tools.ros.messages.geometry import stamp_ns, twist_stamped

SETTINGS = (-3600 * 10**9, 200_000_000, 300_000_000)  # ns by which the clock is set, in turn

# Preloaded into a node, it sets that node's system clock on each SIGUSR1.
SETTABLE_CLOCK = """
#include <signal.h>
#include <stdint.h>
#include <time.h>
static const int64_t settings[] = {SETTINGS};
static volatile int64_t ahead, count;
static void set(int number) { ahead += settings[count++]; }
__attribute__((constructor)) static void install(void) { signal(SIGUSR1, set); }
int rcutils_system_time_now(int64_t *now) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    *now = time.tv_sec * 1000000000LL + time.tv_nsec + ahead;
    return 0;
}
"""


def stamp(nanoseconds):
    seconds, rest = divmod(nanoseconds, 10**9)
    return Time(sec=seconds, nanosec=rest)


def drive_through(rig, arm, disturb, now):
    """Call `disturb` in a goal, in a jog, and just before a stop. `now` stamps the twists."""

    def sideways():
        message = twist_stamped([0, -0.1, 0, 0, 0, 0])
        message.header.stamp = stamp(now())
        return message

    arm.record()
    reply = under_way(rig, 0.25)
    disturb()
    assert rig.probe.result(reply).success
    with rig.streaming(sideways):
        rig.wait_for_travel(0.02)
        disturb()
        rig.wait_for_travel(0.04)
    assert rig.wait_for_state("idle").message == "the stream fell silent"
    reply = under_way(rig, -0.4)
    disturb()
    assert rig.stop().success and rig.probe.result(reply).message == "stopped on request"
    assert "stopping" not in rig.server.output and largest_step(arm.reference()) < STEP


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_system_clock_that_is_set(plant, serve, tmp_path):
    library = tmp_path / "clock.so"
    source = SETTABLE_CLOCK.replace("SETTINGS", ", ".join(map(str, SETTINGS)))
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source.encode(), check=True
    )
    arm, done = plant(), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_PRELOAD", str(library))
        rig = serve(max_clock_offset=4000.0)

    def set_clock():
        rig.server.popen.send_signal(signal.SIGUSR1)
        done.append(SETTINGS[len(done)])

    drive_through(rig, arm, set_clock, lambda: time.time_ns() + sum(done))
    assert abs(stamp_ns(rig.statuses[-1].header.stamp) - time.time_ns() - sum(done)) < 5e9


@contextmanager
def simulators_clock(probe, period):
    """Publish the system's time on /clock. Yield a function that holds that up for 0.3 s."""
    publisher, done, held = probe.create_publisher(Clock, "/clock", 1), threading.Event(), []

    def tick():
        while not done.wait(period):
            if not held:
                publisher.publish(Clock(clock=stamp(time.time_ns())))

    def hold():
        held.append(True)
        probe.spin_for(0.3)
        held.clear()
        probe.spin_for(period + 0.01)

    thread = threading.Thread(target=tick)
    thread.start()
    try:
        yield hold
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("period", [0.002, 0.1])
def test_a_simulators_clock_that_is_late_or_coarse(plant, serve, probe, period):
    with simulators_clock(probe, period) as hold:
        arm, rig = plant(), serve(use_sim_time=True)
        drive_through(rig, arm, hold, time.time_ns)


@pytest.mark.parametrize("backend", FORWARD_BACKENDS)
def test_a_coarse_one_suits_a_forward_controller_too(plant, serve, probe):
    with simulators_clock(probe, 0.1):
        plant("position")
        rig = serve(use_sim_time=True)
        goal = rig.shifted(0, 0.2, 0)
        assert rig.move(goal).success and rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2)
