"""The `build_ext` command: compiles the kernels and builds the interfaces."""

import os
import shutil
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension
from setuptools.command.build_ext import build_ext

from building import interfaces, kernels

ROOT = Path(__file__).resolve().parents[1]

# No -march=native: a wheel must run on other machines. No module uses every kernel it includes.
COMPILER_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-Wno-unused-function"]


def extensions() -> list[Extension]:
    """Return what there is to build. Sources are made, and filled in, by `Build`."""
    names = kernels.compiled_modules(ROOT) + interfaces.interface_packages()
    return [Extension(name, []) for name in names]


def missing_tool() -> str | None:
    """Say what must be installed before anything can be compiled."""
    for variable, default in (("CC", sysconfig.get_config_var("CC")), ("CXX", "c++")):
        compiler = (os.environ.get(variable) or default).split()[0]
        if not shutil.which(compiler):
            return f"the compiler {compiler} is missing: sudo apt install build-essential"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "Python's headers are missing: sudo apt install python3-dev"
    try:  # importlib.metadata will not do: in an sdist, pip has it answer any name with ours
        from Cython import __version__ as version
    except ImportError:
        version = "none"
    if version == "none" or version.startswith("0."):
        return f"Cython 3 is needed (found: {version}): python3 -m pip install 'Cython>=3'"
    return None


class Build(build_ext):
    """Build each of `extensions()`; those without a dot in their name are interface packages."""

    extensions: list[Extension]
    user_options = [*build_ext.user_options, ("kernels-only", None, "leave out the interfaces")]  # noqa: RUF012
    boolean_options = [*build_ext.boolean_options, "kernels-only"]  # noqa: RUF012
    kernels_only = False

    def run(self) -> None:
        if problem := missing_tool():
            sys.exit(f"twist_tools: {problem}")
        import numpy

        if self.inplace:  # pip's own folders are temporary: keep what the next build can reuse
            self.build_temp = f"build/inplace.{sys.implementation.cache_tag}"
            self.build_lib = f"{self.build_temp}/lib"
            self.remove_orphans()
        packages = [e.name for e in self.extensions if "." not in e.name and not self.kernels_only]
        self.extensions = [e for e in self.extensions if "." in e.name]
        self.parallel = os.cpu_count()

        # CMake's generators run one after another, so the packages and the kernels all overlap.
        with ThreadPoolExecutor() as pool:
            destination = Path("." if self.inplace else self.build_lib)
            built = [pool.submit(self.build_package, name, destination) for name in packages]
            for extension in self.extensions:
                folder = Path(self.build_temp, "cython")
                extension.sources = [kernels.translate(ROOT, extension.name, folder)]
                extension.include_dirs = [numpy.get_include()]
                extension.define_macros = [("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
                extension.extra_compile_args = COMPILER_FLAGS
            super().run()
        for files in built:
            self.distribution.data_files += files.result()

    def remove_orphans(self) -> None:
        """Delete what was compiled from a module that is now plain Python, or gone."""
        for path in (ROOT / "twist_tools").rglob("*.so"):
            module = ".".join([*path.parent.relative_to(ROOT).parts, path.name.partition(".")[0]])
            if all(extension.name != module for extension in self.extensions):
                path.unlink()

    def build_package(self, name: str, destination: Path) -> list[tuple[str, list[str]]]:
        folder = Path(self.build_temp, name).resolve()
        prefix = interfaces.build_interfaces(ROOT / "interfaces" / name, folder)
        interfaces.copy_python_package(prefix, destination / name)
        return interfaces.data_files(prefix)
