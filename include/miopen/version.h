// The version of MIOpen whose API this library provides.

#ifndef MIOPEN_VERSION_H
#define MIOPEN_VERSION_H

#define MIOPEN_VERSION_MAJOR 2
#define MIOPEN_VERSION_MINOR 20
#define MIOPEN_VERSION_PATCH 0
#define MIOPEN_VERSION_TWEAK 0

#endif
