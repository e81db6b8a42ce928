#include "report/json.h"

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

void json_string(FILE *out, const char *key, const char *value)
{
    fprintf(out, "\"%s\":%s", key, value ? "\"" : "null");
    if (!value)
        return;
    for (const unsigned char *c = (const unsigned char *)value; *c;) {
        int length = utf8_length(c);
        if (!length || *c < 0x20 || *c == '"' || *c == '\\')
            fprintf(out, "\\u%04x", *c++);
        else
            c += fwrite(c, 1, length, out) ? length : 1;
    }
    fputc('"', out);
}
