#pragma once

#include <string_view>

namespace weft_test {

/// Makes every later executor run under the listed conditions, which commas separate: tiny-ring,
/// no-membarrier, no-rescue, scatter, failing-submits and 16-workers. They only replace defaults,
/// so a test that depends on a knob or on the number of workers sets it itself. Throws
/// `std::invalid_argument` for another name. The runner calls it with WEFT_TEST_CONDITIONS.
void apply_conditions(std::string_view list);

}  // namespace weft_test
