#pragma once

/// \file
/// All of Weft, and the deterministic simulator. See docs/simulation.md.

#include <weft/sim/control.hpp>
#include <weft/sim/explore.hpp>
#include <weft/sim/simulate.hpp>
#include <weft/weft.hpp>
