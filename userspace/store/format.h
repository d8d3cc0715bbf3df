#pragma once

namespace phaseprof {

// In the SQLite header, as `application_id` and `user_version`.
inline constexpr int kApplicationId = 0x70687066;  // "phpf"
inline constexpr int kFormatVersion = 1;

}  // namespace phaseprof
