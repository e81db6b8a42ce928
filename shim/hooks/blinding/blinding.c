/*
 * SHIM_BLINDING, and the count of private-key operations.
 *
 * Every private-key operation of the default provider and of a legacy RSA object goes through
 * two pointers in libcrypto's built-in RSA_METHOD, and then blinds unless the key has
 * RSA_FLAG_NO_BLINDING. We wrap those two pointers and set or clear that flag. The method keeps
 * its address, so keys don't turn "foreign", and its bn_mod_exp, so RSA stays constant-time.
 */
#include "hooks/blinding/blinding.h"

#include "hooks/blinding/guard.h"
#include "libcrypto/bignum.h"
#include "libcrypto/code.h"
#include "libcrypto/redirect.h"
#include "libcrypto/registry.h"
#include "options.h"
#include "report/count.h"
#include "report/message.h"

#define RSA_FLAG_NO_BLINDING 0x80
#define RSA_METHOD_WRITTEN 80 /* bytes, up to and including its flags */

typedef int private_op(int length, const unsigned char *from, unsigned char *to, RSA *rsa,
                       int padding);

enum { SIGN, DECRYPT };
static enum { APP, ON, OFF } mode;

static struct method {
    const struct libcrypto *lib;
    private_op *stock[2];
    const BIGNUM *(*public_exponent)(const RSA *);
    int (*test_flags)(const RSA *, int);
    void (*set_flags)(RSA *, int);
    void (*clear_flags)(RSA *, int);
    int (*convert)(void *, void *, void *, void *); /* NULL unless we watch it */
    int wrapped, guarded;
} methods[LIBCRYPTO_SLOTS];

static SHIM_THREAD_LOCAL unsigned conversions;

static int is_unblinded(const struct method *method, const RSA *rsa)
{
    return method->test_flags(rsa, RSA_FLAG_NO_BLINDING) != 0;
}

/*
 * Proving that a key can be blinded is costly, so it is done only where we overrule the program.
 * Any other key is blinded on stock too, and needs only a glance.
 */
static void require_blindable(const struct method *method, const RSA *rsa)
{
    const BIGNUM *e = method->public_exponent(rsa);
    if (!is_unblinded(method, rsa) && !(e && e->top == 0))
        return;
    static const char *const faults[KEY_VERDICTS] = {
        [KEY_EXPONENT_MISSING] = "is missing",
        [KEY_EXPONENT_ZERO] = "is zero",
        [KEY_EXPONENT_WRONG] = "does not match its private one",
    };
    const char *fault = faults[blinding_key_check(method->lib, rsa)];
    if (fault)
        option_refuse(OPTION_BLINDING,
                      "an RSA key can't be blinded, because its public exponent %s; give the key "
                      "its true exponent, or unset it",
                      fault);
}

/* Writes only when the flag is wrong, so threads that share a key normally just read. */
static void enforce(const struct method *method, RSA *rsa)
{
    if (mode == ON)
        require_blindable(method, rsa);
    if (mode != APP && is_unblinded(method, rsa) != (mode == OFF))
        (mode == OFF ? method->set_flags : method->clear_flags)(rsa, RSA_FLAG_NO_BLINDING);
}

static int operate(const struct method *method, int op, int length, const unsigned char *from,
                   unsigned char *to, RSA *rsa, int padding)
{
    enforce(method, rsa);
    guard_passes++;
    const unsigned before = conversions;
    int result = method->stock[op](length, from, to, rsa, padding);
    count_always(COUNT_PRIVATE_OPS);
    if (shim_counting && (method->convert ? conversions != before : !is_unblinded(method, rsa)))
        count(COUNT_BLINDED_OPS);
    return result;
}

/* A method's functions get no context, so each library has its own pair. */
#define WRAPPER(slot, op)                                                                          \
    static int op##_##slot(int length, const unsigned char *from, unsigned char *to, RSA *rsa,     \
                           int padding)                                                            \
    {                                                                                              \
        return operate(&methods[slot], op, length, from, to, rsa, padding);                        \
    }
#define WRAPPERS(slot) WRAPPER(slot, SIGN) WRAPPER(slot, DECRYPT)
#define WRAPPER_ROW(slot) {SIGN_##slot, DECRYPT_##slot},
#define EACH_SLOT(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
EACH_SLOT(WRAPPERS)
static private_op *const wrappers[][2] = {EACH_SLOT(WRAPPER_ROW)};
_Static_assert(SHIM_COUNT_OF(wrappers) == LIBCRYPTO_SLOTS, "one pair for each slot");

static int watch_convert(void *n, void *r, void *blinding, void *ctx)
{
    const struct method *method = redirect_context;
    conversions++;
    return method->convert(n, r, blinding, ctx);
}

/* Returns NULL, or why the method can't be wrapped. */
static const char *wrap(const struct libcrypto *lib, struct method *method)
{
    void *(*built_in)(void) = libcrypto_function(lib, "RSA_PKCS1_OpenSSL");
    private_op *(*get[2])(const void *) = {libcrypto_function(lib, "RSA_meth_get_priv_enc"),
                                           libcrypto_function(lib, "RSA_meth_get_priv_dec")};
    int (*set[2])(void *, private_op *) = {libcrypto_function(lib, "RSA_meth_set_priv_enc"),
                                           libcrypto_function(lib, "RSA_meth_set_priv_dec")};
    int (*get_flags)(const void *) = libcrypto_function(lib, "RSA_meth_get_flags");
    int (*set_flags)(void *, int) = libcrypto_function(lib, "RSA_meth_set_flags");
    method->test_flags = libcrypto_function(lib, "RSA_test_flags");
    method->set_flags = libcrypto_function(lib, "RSA_set_flags");
    method->clear_flags = libcrypto_function(lib, "RSA_clear_flags");
    method->public_exponent = libcrypto_function(lib, "RSA_get0_e");
    if (!built_in || !get[0] || !get[1] || !set[0] || !set[1] || !get_flags || !set_flags ||
        !method->test_flags || !method->set_flags || !method->clear_flags ||
        !method->public_exponent)
        return "it was built without the RSA_METHOD functions";
    void *table = built_in();
    if (!object_unseal(&lib->object, table, RSA_METHOD_WRITTEN)) /* constant from 4.0 on */
        return "its RSA method is read-only, and the system denies mprotect";

    for (int op = SIGN; op <= DECRYPT; op++) {
        method->stock[op] = get[op](table);
        set[op](table, wrappers[lib->slot][op]);
    }
    if (mode == OFF) /* new keys inherit it, which spares enforce a write */
        set_flags(table, get_flags(table) | RSA_FLAG_NO_BLINDING);
    object_seal(&lib->object, table, RSA_METHOD_WRITTEN);
    method->wrapped = 1;
    return NULL;
}

/* If link-time optimisation has inlined the conversion, watching it would count nothing. */
static void watch_conversions(const struct libcrypto *lib, struct method *method)
{
    static const char name[] = "BN_BLINDING_convert_ex";
    const struct redirect watch = {libcrypto_function(lib, name), watch_convert,
                                   (void **)&method->convert, CONTEXT_THREAD, method};
    if ((code_reaches(&lib->object, method->stock[SIGN], watch.target) &&
         code_reaches(&lib->object, method->stock[DECRYPT], watch.target)) ||
        object_has_import(&lib->object, name))
        redirect_install(lib, &watch, 1);
}

void blinding_attach(struct libcrypto *lib)
{
    struct method *method = &methods[lib->slot];
    *method = (struct method){.lib = lib};
    mode = option_is(OPTION_BLINDING, "app") ? APP : option_is(OPTION_BLINDING, "on") ? ON : OFF;

    const char *failure = lib->supported ? wrap(lib, method) : lib->limit;
    if (failure && mode != APP)
        option_refuse(OPTION_BLINDING,
                      "can't be forced in %s (%s): %s; unset it or use a stock "
                      "OpenSSL 3 or 4",
                      lib->path, lib->version, failure);
    if (failure)
        return;

    if (shim_counting)
        watch_conversions(lib, method);
    if (mode != APP)
        method->guarded = guard_install(lib);

    static int warned;
    if (mode == OFF && !warned) {
        warned = 1;
        shim_warn("SHIM_BLINDING=off: RSA blinding is off; this is for measurement only");
    }
}

void blinding_check_modules(void)
{
    for (size_t slot = 0; mode != APP && registry_at(slot); slot++)
        if (!methods[slot].guarded)
            option_refuse(OPTION_BLINDING,
                          "%s is loaded, and its keys are out of the shim's reach; unset it or "
                          "use the default provider",
                          registry_saw(MODULE_FIPS) ? "the FIPS provider" : "an engine");
}

const char *blinding_observed_by(const struct libcrypto *lib)
{
    const struct method *method = &methods[lib->slot];
    return !method->wrapped ? NULL : method->convert ? "BN_BLINDING_convert_ex" : "key flag";
}

/* Stock RSA_blinding_on frees the old factors through RSA_blinding_off, which may be ours. */
static SHIM_THREAD_LOCAL int renewing;

int blinding_turn_on(const struct libcrypto *lib, RSA *rsa, void *ctx)
{
    if (mode == OFF) {
        enforce(&methods[lib->slot], rsa);
        return 1;
    }
    int (*stock)(RSA *, void *) = libcrypto_function(lib, "RSA_blinding_on");
    renewing = 1;
    int ok = stock ? stock(rsa, ctx) : 0;
    renewing = 0;
    return ok;
}

void blinding_turn_off(const struct libcrypto *lib, RSA *rsa)
{
    if (mode == ON && !renewing) {
        /* The key may be unfinished or never sign, so a doubt is left for its next operation. */
        const struct method *method = &methods[lib->slot];
        if (blinding_key_check_and_wipe(lib, rsa) != KEY_BLINDABLE)
            method->set_flags(rsa, RSA_FLAG_NO_BLINDING);
        return;
    }
    void (*stock)(RSA *) = libcrypto_function(lib, "RSA_blinding_off");
    if (stock)
        stock(rsa);
}
