/* For each line of hexadecimal bytes: the decoder's length and target, or "unknown". */
#include <stdio.h>
#include <stdlib.h>

#include "libcrypto/instruction.h"

int main(int argc, char **argv)
{
    FILE *lines = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!lines)
        return 3;
    for (char line[128]; fgets(line, sizeof line, lines);) {
        uint8_t code[2 * LONGEST_INSTRUCTION] = {0};
        char *rest = line;
        for (size_t i = 0; i < LONGEST_INSTRUCTION; i++)
            code[i] = (uint8_t)strtoul(rest, &rest, 16);
        struct instruction next;
        instruction_decode(&next, code);
        if (next.flow == FLOW_UNKNOWN)
            puts("unknown");
        else if (next.target)
            printf("%td %td\n", next.end - code, (intptr_t)next.target - (intptr_t)code);
        else
            printf("%td\n", next.end - code);
    }
    return fclose(lines);
}
