// Every program sees the newest system, so marks of availability have no effect.
#pragma once

#define __MAC_11_0 110000
#define __MAC_12_0 120000
#define __MAC_13_0 130000
#define __MAC_14_0 140000
#define __MAC_15_0 150000
#define __MAC_OS_X_VERSION_MAX_ALLOWED 260000
#define __MAC_OS_X_VERSION_MIN_REQUIRED 260000

#ifndef API_AVAILABLE
#define API_AVAILABLE(...)
#define API_UNAVAILABLE(...)
#define API_DEPRECATED(...)
#endif
