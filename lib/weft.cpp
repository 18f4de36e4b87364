// The library's non-template code, compiled once for programs that define WEFT_COMPILED.
// After adding or removing an .ipp file: scripts/lib-source > lib/weft.cpp

#ifndef WEFT_COMPILED
#define WEFT_COMPILED
#endif

#include <weft/weft.hpp>
