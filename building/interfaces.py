"""Build the ROS interface packages in interfaces/ with CMake."""

import hashlib
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from building.requirements import ros_from_wheels, ros_is_sourced

# Packages that the wheels lack. Ours hold the few types that are used.
STAND_INS = ["tf2_msgs", "control_msgs", "controller_manager_msgs"]

# Type support is opened by its bare file name, which finds a library that is already loaded.
# Those names carry no ABI tag, so another Python would load the libraries too, and crash.
PRELOAD = """\
import ctypes
import pathlib
import sys

if sys.implementation.cache_tag != "{tag}":
    raise ImportError(__name__ + " was built for {tag}: run `make build` or `colcon build` again")
for _library in sorted(pathlib.Path(__file__).parent.glob("lib*.so")):
    ctypes.CDLL(str(_library))
"""


def sourced_prefixes() -> list[Path]:
    return [Path(p) for p in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if p]


def interface_packages() -> list[str]:
    """Return the packages to build. Our stand-ins must never shadow the real ones."""
    if not ros_is_sourced():
        return ["twist_tools_msgs", *STAND_INS] if ros_from_wheels() else []
    return ["twist_tools_msgs"]


def cmake_environment() -> dict[str, str]:
    """Return an environment in which CMake finds ROS, also inside pip's build environment."""
    if ros_is_sourced():
        prefixes = sourced_prefixes()
    else:
        spec = find_spec("ament_package")
        if spec is None or spec.origin is None:
            sys.exit("twist_tools: no ROS found; source a ROS 2 install, or use `pip install .`")
        prefixes = [Path(spec.origin).parents[4]]
    modules = [path for p in prefixes for path in p.glob("lib/python3*/site-packages")]
    modules += [path for p in prefixes for path in p.glob("local/lib/python3*/dist-packages")]

    environment = dict(os.environ)
    environment.pop("CFLAGS", None)  # meant for the kernels
    for name, paths in (
        ("AMENT_PREFIX_PATH", prefixes),
        ("CMAKE_PREFIX_PATH", prefixes),
        ("PYTHONPATH", modules),
    ):
        entries = [*os.environ.get(name, "").split(os.pathsep), *map(str, paths)]
        environment[name] = os.pathsep.join(dict.fromkeys(filter(None, entries)))
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return environment


def build_interfaces(source: Path, folder: Path) -> Path:
    """Build one package in `folder`, from scratch if anything changed; return its prefix."""
    environment = cmake_environment()
    digest = hashlib.sha256(f"{sys.executable} {environment['AMENT_PREFIX_PATH']}".encode())
    for path in sorted([*source.rglob("*.*"), *source.parent.glob("*.cmake")]):
        digest.update(path.read_bytes())
    prefix, stamp = folder / "install", folder / digest.hexdigest()
    if stamp.exists():
        return prefix

    shutil.rmtree(folder, ignore_errors=True)
    configure = [
        *("-S", str(source), "-B", str(folder), "-Wno-dev", "--no-warn-unused-cli"),
        *(["-GNinja"] if shutil.which("ninja", path=environment["PATH"]) else []),
        "-DBUILD_TESTING=OFF",
        "-DCMAKE_BUILD_TYPE=Release",
        f"-DCPP_TYPE_SUPPORT={ros_is_sourced()}",  # the wheels have no rclcpp
        f"-DCMAKE_INSTALL_PREFIX={prefix}",
        "-DCMAKE_INSTALL_RPATH=$ORIGIN",
        "-DPYTHON_INSTALL_DIR=python",
        f"-DPython3_EXECUTABLE={sys.executable}",
        f"-DPYTHON_EXECUTABLE={sys.executable}",
    ]
    build = ["--build", str(folder), "--target", "install", "--parallel", str(os.cpu_count() or 1)]
    for arguments in (configure, build):
        run = subprocess.run(
            ["cmake", *arguments], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        if run.returncode:
            sys.stderr.buffer.write(run.stdout)
            sys.exit(f"twist_tools: CMake could not build {source.name}; its output is above")
    stamp.touch()
    return prefix


def copy_python_package(prefix: Path, destination: Path) -> None:
    """Copy the generated Python package, with its libraries, so that it works wherever it lies."""
    shutil.rmtree(destination, ignore_errors=True)
    generated = prefix / "python" / destination.name
    shutil.copytree(generated, destination, ignore=shutil.ignore_patterns("*.c", "__pycache__"))
    for library in (prefix / "lib").glob("lib*.so"):
        shutil.copy2(library, destination)
    (destination / "__init__.py").write_text(PRELOAD.format(tag=sys.implementation.cache_tag))


def data_files(prefix: Path) -> list[tuple[str, list[str]]]:
    """Return what C++ clients and the `ros2` command need, as setuptools' `data_files`."""
    return [
        (str(path.parent.relative_to(prefix)), [str(path)])
        for top in ("include", "lib", "share")
        for path in sorted((prefix / top).rglob("*"))
        if path.is_file()
    ]
