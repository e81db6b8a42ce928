"""The keygen, modexp, inverse and constant_time probes refuse a planted wrong result."""

import ctypes.util
import os
import shutil
import subprocess

import pytest
from harness_support import compile_c

from shimbench import assets, peers

# Each wraps one function of libcrypto, and spoils its result while PLANT names it.
PLANTS = r"""
#define _GNU_SOURCE
#define OPENSSL_SUPPRESS_DEPRECATED
#include <dlfcn.h>
#include <openssl/evp.h>
#include <openssl/rsa.h>
#include <string.h>
#define REAL(f) ((__typeof__(f) *)dlsym(RTLD_NEXT, #f))
#define ON (strcmp(getenv("PLANT"), __func__) == 0)
typedef const BIGNUM *N;
static int flip(BIGNUM *r) { return BN_is_bit_set(r, 5) ? BN_clear_bit(r, 5) : BN_set_bit(r, 5); }
int BN_gcd(BIGNUM *r, N a, N b, BN_CTX *c) { return REAL(BN_gcd)(r, a, b, c) && (!ON || flip(r)); }
int BN_add(BIGNUM *r, N a, N b) { return REAL(BN_add)(r, a, b) && (!ON || flip(r)); }
BIGNUM *BN_mod_inverse(BIGNUM *r, N a, N m, BN_CTX *c)
{ r = REAL(BN_mod_inverse)(r, a, m, c); if (r && ON) flip(r); return r; }
int BN_mod_add_quick(BIGNUM *r, N a, N b, N m)
{ return ON ? BN_uadd(r, a, b) : REAL(BN_mod_add_quick)(r, a, b, m); }
int BN_mod_exp_mont_consttime(BIGNUM *r, N a, N p, N m, BN_CTX *c, BN_MONT_CTX *t)
{ return REAL(BN_mod_exp_mont_consttime)(r, a, p, m, c, t) && (!ON || flip(r)); }
int EVP_PKEY_get_bn_param(const EVP_PKEY *k, const char *name, BIGNUM **r)
{ return REAL(EVP_PKEY_get_bn_param)(k, name, r) && (strcmp(getenv("PLANT"), name) || flip(*r)); }
int EVP_PKEY_decrypt(EVP_PKEY_CTX *c, unsigned char *r, size_t *n, const unsigned char *a, size_t l)
{ static int calls; int ok = REAL(EVP_PKEY_decrypt)(c, r, n, a, l);
  r[9] ^= ON && ++calls == 7; return ok; }
int RSA_sign(int t, const unsigned char *m, unsigned l, unsigned char *r, unsigned *n, RSA *k)
{ static int calls; int ok = REAL(RSA_sign)(t, m, l, r, n, k);
  r[9] ^= ON && ++calls == 7; return ok; }
void RSA_blinding_off(RSA *k) { if (!ON) REAL(RSA_blinding_off)(k); }
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("staged")
    subprocess.run(["openssl", "genrsa", "-out", path / "rsa1024.pem", "1024"], check=True)
    compile_c(path / "plants.so", PLANTS, "-shared", "-fPIC", "-ldl", "-lcrypto")
    return path


def ask(directory, probe, case, *args, **env):
    before = {"inverse": [], "constant_time": [directory, "1024"]}.get(probe, [directory])
    return subprocess.run(
        [assets.probe(probe), "1", *before, *args],
        input=f"100000 100000 {case}\n",
        env={**os.environ, **env},
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.mark.parametrize(
    ("probe", "case", "plant", "complaint"),
    [
        ("inverse", "inverse full 256", "BN_mod_inverse", "wrong result"),
        ("inverse", "gcd 65537 256", "BN_gcd", "wrong result"),
        *(
            ("keygen", "512 0", part, "not a valid RSA key")
            for part in ("n", "d", "rsa-factor1", "rsa-exponent2", "rsa-coefficient1")
        ),
        ("modexp", "decrypt 1024", "EVP_PKEY_decrypt", "wrong result"),
        ("constant_time", "variable add", "BN_add", "wrong result"),
        ("constant_time", "constant modular add", "BN_mod_add_quick", "wrong result"),
        ("constant_time", "constant exponentiation", "BN_mod_exp_mont_consttime", "wrong result"),
        ("constant_time", "variable blinded RSA", "RSA_sign", "wrong result"),
        ("constant_time", "constant unblinded RSA", "RSA_blinding_off", "blinding did not follow"),
    ],
)
def test_a_planted_fault_ends_the_probe(directory, probe, case, plant, complaint):
    preload = str(directory / "plants.so")
    sound = ask(directory, probe, case, LD_PRELOAD=preload, PLANT="nothing")
    assert (sound.returncode, sound.stdout[:3]) == (0, "ok "), sound.stderr
    spoiled = ask(directory, probe, case, LD_PRELOAD=preload, PLANT=plant)
    assert spoiled.returncode == 1
    assert complaint in spoiled.stderr


@pytest.mark.parametrize(
    ("name", "idle"), [("ipp", "ippsRSADecrypt_OAEP_rmf"), ("boringssl", "RSA_private_decrypt")]
)
def test_a_peer_that_does_no_work_is_caught(directory, tmp_path, name, idle):
    (peer,) = (peer for peer in peers.find() if peer.name == name)
    if not peer.library:
        pytest.skip(f"{peer.label} is not installed ({peer.source})")
    shutil.copy(directory / "rsa1024.pem", tmp_path)
    source = f"int {idle}(void) {{ return 0; }}"
    link = ["-Wl,--no-as-needed", "-xnone", peer.library, f"-Wl,-rpath,{peer.library.parent}"]
    compile_c(tmp_path / f"{name}.so", source, "-shared", "-fPIC", *link)
    assert ask(tmp_path, "modexp", "sign 1024", name).returncode == 0
    assert "wrong result" in ask(tmp_path, "modexp", "decrypt 1024", name).stderr


def test_gmps_results_are_checked(directory, tmp_path):
    if not ctypes.util.find_library("gmp"):
        pytest.skip("GMP is not installed (Debian: libgmp10)")
    # The probe asks dlsym() for GMP's functions, so that is where one can be swapped.
    source = r"""
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <string.h>
        void *dlsym(void *library, const char *name) {
            void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
            return real(library, strcmp(name, "__gmpn_add_n") ? name : "__gmpn_sub_n");
        }"""
    plant = compile_c(tmp_path / "swap.so", source, "-shared", "-fPIC", "-ldl")
    result = ask(directory, "constant_time", "constant add", "gmp", LD_PRELOAD=str(plant))
    assert "wrong result from GMP" in result.stderr
