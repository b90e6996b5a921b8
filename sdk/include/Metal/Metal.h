// Metal's compute API. Ingot's library is compiled against these declarations, so it has every
// method that they name. See docs/metal-programs.md.
#pragma once

#include <Metal/MTLCommands.h>
#include <Metal/MTLDevice.h>
#include <Metal/MTLLibraries.h>
#include <Metal/MTLResources.h>
#include <Metal/MTLTypes.h>
