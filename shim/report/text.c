#include "report/text.h"

#include <stdarg.h>
#include <stdio.h>

void text_add(struct text *out, const char *format, ...)
{
    const size_t room = sizeof out->bytes - out->length;
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(out->bytes + out->length, room, format, arguments);
    va_end(arguments);
    if (length > 0 && (size_t)length < room)
        out->length += (size_t)length;
}

static int days_in(int month, int year)
{
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month] + (month == 1 && year % 4 == 0 && (year % 100 || year % 400 == 0));
}

/* gmtime_r takes a lock, and opens the time zone's file. */
void text_add_time(struct text *out, time_t seconds)
{
    long day = seconds / 86400;
    int months = 0;
    for (; day >= days_in(months % 12, 1970 + months / 12); months++)
        day -= days_in(months % 12, 1970 + months / 12);
    text_add(out, "%d-%02d-%02ldT%02ld:%02ld:%02ldZ", 1970 + months / 12, months % 12 + 1, day + 1,
             seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

/* The length of the UTF-8 sequence at s, or 0 if there is none. */
static int utf8_length(const unsigned char *s)
{
    if (s[0] < 0x80)
        return 1;
    int length = s[0] < 0xc2 || s[0] > 0xf4 ? 0 : s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
    for (int i = 1; i < length; i++)
        if ((s[i] & 0xc0) != 0x80)
            return 0;
    int overlong = (s[0] == 0xe0 && s[1] < 0xa0) || (s[0] == 0xf0 && s[1] < 0x90);
    int no_character = (s[0] == 0xed && s[1] >= 0xa0) || (s[0] == 0xf4 && s[1] >= 0x90);
    return overlong || no_character ? 0 : length;
}

void json_string(struct text *out, const char *key, const char *value)
{
    text_add(out, "\"%s\":%s", key, value ? "\"" : "null");
    if (!value)
        return;
    for (const unsigned char *c = (const unsigned char *)value; *c;) {
        const int length = utf8_length(c);
        if (!length || *c < 0x20 || *c == '"' || *c == '\\') {
            text_add(out, "\\u%04x", *c++);
        } else {
            text_add(out, "%.*s", length, (const char *)c);
            c += length;
        }
    }
    text_add(out, "\"");
}
