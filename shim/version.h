/* The same as shimbench's. */
#ifndef SHIM_VERSION_H
#define SHIM_VERSION_H

#define SHIM_VERSION "0.2.0"

#endif
