// Precompiled for every test file.

#include <weft/weft.hpp>

#include "support/test.hpp"
