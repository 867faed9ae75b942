"""Turn the package's Cython-mode .py files into C.

A file under a `kernels/` folder holds C-level structs and functions. Every other file that imports
from one, or imports `cython`, becomes an extension module. Cython calls across modules through
pointers, which stops the C compiler from inlining, so the kernels that a module imports are
compiled into it instead, as far as it uses them. They share one namespace: names must be unique.
Structs are annotated `Any`, which lets mypy take them as types; Cython checks their use.
"""

import ast
import os
import re
from functools import cache
from pathlib import Path

COMPILED_IMPORT = re.compile(r"^(import cython|from twist_tools\.[\w.]+\.kernels\.)", re.MULTILINE)
PYTHON_RESULT = re.compile(r"-> (Any|None|\w+Array):")  # not types to Cython 3.0's C functions
WORD = re.compile(r"\w+")
DIRECTIVES = {"language_level": 3, "cdivision": True, "infer_types": True}


def compiled_modules(root: Path) -> list[str]:
    """Return the dotted names of the modules to compile."""
    return [
        ".".join(path.relative_to(root).with_suffix("").parts)
        for path in sorted((root / "twist_tools").rglob("*.py"))
        if "kernels" not in path.relative_to(root).parts
        and COMPILED_IMPORT.search(path.read_text("utf-8"))
    ]


def expand_kernels(tree: ast.Module, lines: list[str]) -> None:
    """Rewrite the headers of `@kernel` functions in Cython's own syntax. No line moves.

    Extension classes are rewritten too, as only a `cdef class` may hold such methods.
    """
    for node in ast.walk(tree):
        if not isinstance(node, ast.FunctionDef | ast.ClassDef) or not node.decorator_list:
            continue
        decorator, first = node.decorator_list[-1], node.lineno - 1
        if ast.unparse(decorator) == "cython.cclass":
            lines[decorator.lineno - 1], lines[first] = "", f"cdef {lines[first]}"
        elif ast.unparse(decorator) in ("cython.cfunc", "cython.ccall"):
            last = (getattr(node, "returns", None) or node).lineno - 1
            lines[last] = PYTHON_RESULT.sub("-> object:", lines[last])
        elif ast.unparse(decorator) == "kernel":
            assert isinstance(node, ast.FunctionDef) and node.returns
            result, last = ast.unparse(node.returns), node.returns.lineno - 1
            lines[decorator.lineno - 1] = ""
            lines[last] = lines[last].replace(f"-> {result}:", "noexcept nogil:")
            result = "double" if result == "float" else result
            lines[first] = lines[first].replace("def ", f"cdef inline {result} ", 1)


@cache
def parse(root: Path, module: str) -> tuple[str, ast.Module]:
    text = root.joinpath(*module.split(".")).with_suffix(".py").read_text("utf-8")
    return text, ast.parse(text, module)


def gather(root: Path, module: str, sources: dict[str, str]) -> None:
    """Add a module to `sources` after its kernels, with the imports of those blanked out."""
    text, tree = parse(root, module)
    lines = text.split("\n")
    expand_kernels(tree, lines)
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.module and ".kernels." in node.module:
            if node.module not in sources:
                gather(root, node.module, sources)
            for number in range(node.lineno - 1, node.end_lineno or node.lineno):
                lines[number] = ""
    sources[module] = "\n".join(lines)


def without_unused(root: Path, sources: dict[str, str]) -> dict[str, str]:
    """Blank out the kernels' functions and classes that the last module does not reach."""
    lines = {module: text.split("\n") for module, text in sources.items()}
    unused = {}
    for module in list(sources)[:-1]:
        for node in parse(root, module)[1].body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                span = slice([*node.decorator_list, node][0].lineno - 1, node.end_lineno)
                unused[node.name] = module, span, lines[module][span]
                lines[module][span] = [""] * len(lines[module][span])
    unread = [line for kept in lines.values() for line in kept]
    while unread:
        for name in unused.keys() & WORD.findall(unread.pop()):
            module, span, definition = unused.pop(name)
            lines[module][span] = definition
            unread += definition
    return {module: "\n".join(kept) for module, kept in lines.items()}


def write_if_changed(path: Path, text: str) -> None:
    """Keep a file's date while its text stays, so that only what is stale is rebuilt."""
    if not path.exists() or path.read_text("utf-8") != text:
        path.write_text(text, "utf-8")


def translate(root: Path, module: str, folder: Path) -> str:
    """Write a module's C source in `folder` and return its path."""
    import numpy
    from Cython import __version__ as cython_version
    from Cython.Build import cythonize
    from setuptools import Extension

    sources: dict[str, str] = {}
    gather(root, module, sources)
    folder /= module
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in without_unused(root, sources).items():
        write_if_changed(folder / f"{name}.pxi", text)
    tools = f"# Cython {cython_version}, NumPy {numpy.__version__}, {os.environ.get('CFLAGS')}\n"
    unit = folder / f"{module.replace('.', '_')}.pyx"
    write_if_changed(unit, tools + "".join(f'include "{name}.pxi"\n' for name in sources))
    extension = Extension(module, [str(unit.resolve())])
    return str(cythonize([extension], compiler_directives=DIRECTIVES, quiet=True)[0].sources[0])
