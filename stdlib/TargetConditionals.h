// The platform that code is compiled for. On every device, Ingot stands in for a Mac.
#ifndef __INGOT_TARGET_CONDITIONALS_H
#define __INGOT_TARGET_CONDITIONALS_H

#define TARGET_OS_MAC 1
#define TARGET_OS_OSX 1
#define TARGET_OS_IPHONE 0
#define TARGET_OS_IOS 0
#define TARGET_OS_TV 0
#define TARGET_OS_WATCH 0
#define TARGET_OS_VISION 0
#define TARGET_OS_MACCATALYST 0
#define TARGET_OS_SIMULATOR 0
#define TARGET_IPHONE_SIMULATOR TARGET_OS_SIMULATOR

#endif
