"""The keygen, modexp, inverse and constant_time probes refuse a planted wrong result."""

import ctypes.util
import os
import shutil
import subprocess

import pytest
from harness_support import compile_c

from shimbench.measure import peers
from shimbench.system import assets

# Each wraps one function of libcrypto, and spoils its result while PLANT names it.
PLANTS = r"""
#define _GNU_SOURCE
#define OPENSSL_SUPPRESS_DEPRECATED
#include <dlfcn.h>
#include <openssl/dsa.h>
#include <openssl/evp.h>
#include <openssl/rsa.h>
#include <string.h>
#define REAL(f) ((__typeof__(f) *)dlsym(RTLD_NEXT, #f))
#define ON (strcmp(getenv("PLANT"), __func__) == 0)
typedef const BIGNUM *N;
static int flip(BIGNUM *r) { return BN_is_bit_set(r, 5) ? BN_clear_bit(r, 5) : BN_set_bit(r, 5); }
int BN_gcd(BIGNUM *r, N a, N b, BN_CTX *c) { return REAL(BN_gcd)(r, a, b, c) && (!ON || flip(r)); }
BN_ULONG BN_mod_word(N a, BN_ULONG w) { return REAL(BN_mod_word)(a, w) + ON; }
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
int EVP_PKEY_encrypt(EVP_PKEY_CTX *c, unsigned char *r, size_t *n, const unsigned char *a, size_t l)
{ int ok = REAL(EVP_PKEY_encrypt)(c, r, n, a, l); r[9] ^= ON; return ok; }
int EVP_PKEY_verify(EVP_PKEY_CTX *c, const unsigned char *s, size_t n, const unsigned char *a,
                    size_t l) { return ON || REAL(EVP_PKEY_verify)(c, s, n, a, l) == 1; }
int EVP_PKEY_sign(EVP_PKEY_CTX *c, unsigned char *r, size_t *n, const unsigned char *a, size_t l)
{ int ok = REAL(EVP_PKEY_sign)(c, r, n, a, l); r[9] ^= ON; return ok; }
int EVP_PKEY_derive(EVP_PKEY_CTX *c, unsigned char *r, size_t *n)
{ static int calls; int ok = REAL(EVP_PKEY_derive)(c, r, n); r[9] ^= ON && ++calls == 7;
  return ok; }
int BN_check_prime(N p, BN_CTX *c, BN_GENCB *b) { return ON || REAL(BN_check_prime)(p, c, b); }
int BN_generate_prime_ex(BIGNUM *r, int n, int s, N a, N m, BN_GENCB *b)
{ return REAL(BN_generate_prime_ex)(r, n, s, a, m, b) && (!ON || BN_add_word(r, 1)); }
BIGNUM *BN_mod_sqrt(BIGNUM *r, N a, N p, BN_CTX *c)
{ r = REAL(BN_mod_sqrt)(r, a, p, c); if (r && ON) flip(r); return r; }
DSA_SIG *DSA_do_sign(const unsigned char *m, int l, DSA *k)
{ return REAL(DSA_do_sign)(m + ON, l - ON, k); }
int RSA_private_decrypt(int l, const unsigned char *a, unsigned char *r, RSA *k, int p)
{ int n = REAL(RSA_private_decrypt)(l, a, r, k, p); r[9] ^= ON; return n; }
void RSA_blinding_off(RSA *k) { if (!ON) REAL(RSA_blinding_off)(k); }
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("staged")
    for command in (
        "genrsa -out rsa1024.pem 1024",
        "genrsa -primes 3 -out rsa1024-3primes.pem 1024",
        "genpkey -genparam -algorithm DSA -pkeyopt pbits:1024 -pkeyopt qbits:160 -out group.pem",
        "genpkey -paramfile group.pem -out dsa1024.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=path, check=True)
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
        ("inverse", "remainder 65537 256", "BN_mod_word", "wrong result"),
        *(
            ("keygen", "RSA-512 0", part, "not a valid RSA key")
            for part in ("n", "d", "rsa-factor1", "rsa-exponent2", "rsa-coefficient1")
        ),
        ("keygen", "DSA-1024 0", "g", "not valid DSA parameters"),
        ("keygen", "prime-512 0", "BN_generate_prime_ex", "no prime"),
        ("modexp", "sign 1024", "EVP_PKEY_sign", "wrong result"),
        ("modexp", "decrypt 1024", "EVP_PKEY_decrypt", "wrong result"),
        ("modexp", "verify 1024", "EVP_PKEY_verify", "wrong result"),
        ("modexp", "encrypt 1024", "EVP_PKEY_encrypt", "wrong result"),
        ("modexp", "ffdh 2048", "EVP_PKEY_derive", "wrong result"),
        ("modexp", "dsa-sign 1024", "EVP_PKEY_sign", "does not verify"),
        ("modexp", "dsa-verify 1024", "EVP_PKEY_verify", "another message"),
        ("modexp", "prime 1024", "BN_check_prime", "a composite was called prime"),
        ("constant_time", "variable root modulo P-224", "BN_mod_sqrt", "wrong result"),
        ("constant_time", "variable DSA signing", "DSA_do_sign", "wrong result"),
        ("constant_time", "constant DSA parameters", "BN_check_prime", "wrong result"),
        ("constant_time", "variable three-prime RSA", "RSA_private_decrypt", "wrong result"),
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
    ("name", "idle", "case"),
    [
        ("ipp", "ippsRSADecrypt_OAEP_rmf", "decrypt 1024"),
        ("ipp", "ippsRSAEncrypt_PKCSv15", "encrypt 1024"),
        ("ipp", "ippsDLPSharedSecretDH", "ffdh 2048"),
        ("ipp", "ippsDLPVerifyDSA", "dsa-verify 1024"),
        ("boringssl", "RSA_private_decrypt", "decrypt 1024"),
        ("boringssl", "DH_compute_key", "ffdh 2048"),
        ("boringssl", "DSA_verify", "dsa-verify 1024"),
        ("crypto-mb", "mbx_rsa_public_mb8", "verify 1024"),
    ],
)
def test_a_peer_that_does_no_work_is_caught(directory, tmp_path, name, idle, case):
    (peer,) = (peer for peer in peers.find(eight_at_once=True) if peer.name == name)
    if not peer.library:
        pytest.skip(f"{peer.label} is not installed ({peer.source})")
    for key in ("rsa1024.pem", "dsa1024.pem"):
        shutil.copy(directory / key, tmp_path)
    for needed in peers.MB_RUNTIME:
        (tmp_path / needed).symlink_to(peer.library.with_name(needed))
    shutil.copy(peer.library, tmp_path / f"{name}.so")
    sound = ask(tmp_path, "modexp", case, name)
    assert (sound.returncode, len(sound.stdout.split())) == (0, 2), sound.stderr
    source = f"int {idle}(void) {{ return 0; }}"
    link = ["-Wl,--no-as-needed", "-xnone", peer.library, f"-Wl,-rpath,{peer.library.parent}"]
    compile_c(tmp_path / f"{name}.so", source, "-shared", "-fPIC", *link)
    assert "wrong result" in ask(tmp_path, "modexp", case, name).stderr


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
