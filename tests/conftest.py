import pytest

pytest.register_assert_rewrite("service_support", "shim_support")
