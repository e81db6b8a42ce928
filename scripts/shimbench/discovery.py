"""Finds commands, studies and report formats by their file names, so that no list is kept."""

import importlib
import pkgutil
from types import ModuleType

from shimbench.errors import InputError


def names(package: str) -> list[str]:
    """`first_use.py` is "first-use" and `import_.py` is "import". `_private.py` is left out."""
    return sorted(_modules(package))


def load(package: str, name: str, kind: str) -> ModuleType:
    """Imports one member of `shimbench.PACKAGE`. `kind` is its noun in the error message."""
    modules = _modules(package)
    if name not in modules:
        raise InputError(f"unknown {kind} {name!r}: choose from {', '.join(sorted(modules))}")
    return importlib.import_module(f"shimbench.{package}.{modules[name]}")


def _modules(package: str) -> dict[str, str]:
    path = importlib.import_module(f"shimbench.{package}").__path__
    return {
        module.name.rstrip("_").replace("_", "-"): module.name
        for module in pkgutil.iter_modules(path)
        if not module.name.startswith("_")
    }
