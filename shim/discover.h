/* What happens to each libcrypto that is found, whether by start-up or by a call of an export. */
#ifndef SHIM_DISCOVER_H
#define SHIM_DISCOVER_H

/* Attaches every hook to any new library; `initialising` is as for registry_update. */
void discover(const void *initialising);

#endif
