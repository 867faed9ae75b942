"""Show an arm and its scene in a browser, without ROS: drag a goal, place boxes, and plan.

The page is served to this machine only, until Ctrl-C. It moves no real arm.
"""

import argparse
from contextlib import closing, suppress
from pathlib import Path

from twist_tools.cli.arguments import (
    add_chain_arguments,
    add_limit_arguments,
    add_scene_arguments,
    chain_from,
    print_warnings,
    scene_from,
)
from twist_tools.cli.extras import require
from twist_tools.errors import InvalidInputError
from twist_tools.planning import LimitSettings

MAX_PORT = 65_535 - 1000  # viser tries this many from the one that is asked for


def configure(parser: argparse.ArgumentParser) -> None:
    add_chain_arguments(parser)
    add_scene_arguments(parser)
    add = parser.add_argument
    add("--start", nargs="+", type=float, default=[], metavar="Q", help="default: a bent pose")
    add("--save", metavar="YAML", help="where to save (default: the --scene file, or scene.yaml)")
    add("--port", type=int, default=8080, help="or the next free one (default: 8080)")
    add("--no-browser", action="store_true", help="only print the page's address")
    add_limit_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    require("viser", collada="pycollada")
    import webbrowser

    from twist_tools.collision.scene_editor import SceneEditor
    from twist_tools.control.simulation import bent_pose
    from twist_tools.view.model import Model
    from twist_tools.view.page import Page
    from twist_tools.view.session import Session

    if not 0 <= arguments.port <= MAX_PORT:
        raise InvalidInputError(f"--port is {arguments.port}; expected 0 to {MAX_PORT}")
    if arguments.no_collisions and (arguments.scene or arguments.save):
        raise InvalidInputError("with --no-collisions there is no scene to show or to save")
    limits = LimitSettings.from_parameters(
        {name: value for name, value in vars(arguments).items() if value is not None}
    )
    chain = chain_from(arguments)
    scene = scene_from(argparse.Namespace(**vars(arguments) | {"scene": ""}), chain)
    editor = SceneEditor(scene, arguments.scene) if scene else None
    file = Path(arguments.save or (editor and editor.path) or "scene.yaml").expanduser()
    if not file.parent.is_dir() or file.is_dir():
        raise InvalidInputError(f"--save is {file}; expected a file in a folder that exists")
    start = chain.configuration(arguments.start, "--start") if arguments.start else bent_pose(chain)
    session = Session(chain, start, editor, limits, editor.destination(file) if editor else file)
    model = Model(chain, scene.joints if scene else {})
    notes = chain.robot.warnings + (scene.notes if scene else [])
    with closing(Page(session, model, arguments.port, notes)) as page, suppress(KeyboardInterrupt):
        print_warnings(notes + model.warnings)
        print(f"The view is at {page.url} (Ctrl-C ends it)", flush=True)
        if not arguments.no_browser:
            webbrowser.open(page.url)
        page.serve()
    if editor and not editor.is_saved:
        print_warnings(["the scene's last changes were not saved"])
    return 0
