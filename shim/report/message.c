#include "report/message.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "report/count.h"
#include "report/filter.h"
#include "report/outlet.h"
#include "report/witness.h"

static struct outlet standard_error;

void message_start(void)
{
    standard_error = outlet_at(STDERR_FILENO);
}

void message_keep_stderr(void)
{
    if (outlet_is_at(&standard_error, STDERR_FILENO))
        outlet_keep(&standard_error, STDERR_FILENO);
}

bool message_write(const char *text, size_t length)
{
    if (!filter_permits(ERRAND_WRITE))
        return false;
    if (outlet_is_at(&standard_error, STDERR_FILENO))
        return outlet_write(STDERR_FILENO, text, length);
    return outlet_is_at(&standard_error, standard_error.spare) &&
           outlet_write(standard_error.spare, text, length);
}

__attribute__((format(printf, 2, 0))) static void say(const char *kind, const char *format,
                                                      va_list arguments)
{
    char line[1024];
    size_t length = (size_t)snprintf(line, sizeof line, "libshim: %s", kind);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    /* A quoted value must not break the line. */
    for (; line[length]; length++)
        if (iscntrl((unsigned char)line[length]))
            line[length] = '?';
    line[length] = '\n';
    message_write(line, length + 1);
}

/* NOLINTNEXTLINE(readability-redundant-declaration): glibc's, from 2.32 */
const char *strerrordesc_np(int error) __attribute__((weak));

const char *message_of_error(int error)
{
    const char *plain = strerrordesc_np ? strerrordesc_np(error) : NULL;
    return plain ? plain : strerror(error);
}

void shim_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("warning: ", format, arguments);
    va_end(arguments);
}

void shim_refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
    witness(REFUSED);
    shim_counting = 0; /* or _exit would write a report */
    _exit(2);
}
