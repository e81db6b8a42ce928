import shutil

import pytest
from prove import SHIM
from shim_support import plant


@pytest.fixture(autouse=True)
def _needs_clang():
    if not shutil.which("clang"):
        pytest.skip("clang is not installed")


@pytest.fixture
def planted(tmp_path):
    """Plants a fault in the test's copy of the source, and returns that."""
    shim = shutil.copytree(SHIM, tmp_path / "shim")

    def plant_in_copy(file, right, wrong):
        plant(shim / "kernels" / file, right, wrong)
        return shim

    return plant_in_copy
