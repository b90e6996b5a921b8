// The part of Foundation that compute programs use.
#pragma once

#include <Foundation/NSBase.h>
#include <Foundation/NSCollections.h>
#include <Foundation/NSScanning.h>
#include <Foundation/NSStrings.h>
#include <Foundation/NSSystem.h>
#include <Foundation/NSValues.h>
#include <mach/mach.h>
