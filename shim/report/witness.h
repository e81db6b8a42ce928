/*
 * Tells `shimbench exec` why a report is absent: each event appends its letter to the existing
 * file that SHIM_WITNESS names. shimbench/system/reporting.py reads them.
 */
#ifndef SHIM_REPORT_WITNESS_H
#define SHIM_REPORT_WITNESS_H

enum event {
    SAW_LIBCRYPTO = 'L',
    REFUSED = 'X',
    REPORTED = 'R',
    CHILD_REPORTED = 'C',
    COULD_NOT_REPORT = 'F',
};

void witness(enum event event);

#endif
