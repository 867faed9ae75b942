"""These tests run against sim_arm, and ros2_control and UR's controller where they exist."""

import pytest

from support.controllers import UR5, start_plant
from support.rig import PATIENT, Rig


@pytest.fixture
def plant(keep, probe, backend):
    """Return a function that starts the arm and its controller."""
    return lambda *arguments, **options: start_plant(keep, probe, backend, *arguments, **options)


@pytest.fixture
def serve(start, probe):
    """Return a function that starts clik_server for the controller `/arm`, and returns a `Rig`."""

    def serve(*remaps, ready=True, **parameters):
        parameters = UR5.parameters | PATIENT | {"controller": "arm"} | parameters
        arguments = [word for remap in remaps for word in ("-r", remap)]
        rig = Rig.around(start("clik_server", parameters, *arguments), probe, "ur5")
        if ready:
            rig.wait_until_ready()
        return rig

    return serve
