import functools

import pytest
from shim_support import compile_c, run


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Compiles sources from tests/shim/c once per session; options are compile_c's, as tuples."""

    @functools.cache
    def build(*sources, **options):
        return compile_c(tmp_path_factory.mktemp("c") / "program", *sources, **options)

    return build


@pytest.fixture(scope="session")
def rsa_key(tmp_path_factory):
    """The path of a PEM key, made once per session by the stock library."""

    @functools.cache
    def generate(bits=2048, primes=2):
        path = tmp_path_factory.mktemp("key") / "key.pem"
        run("openssl", "genrsa", "-primes", primes, "-out", path, bits, shim=None)
        return path

    return generate
