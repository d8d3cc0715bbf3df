#pragma once

#include <string>
#include <string_view>

namespace phaseprof {

// 256 random bits, in hexadecimal.
std::string random_token();

// In a time that does not tell how much of it was right.
bool is_token(std::string_view offered, std::string_view token);

}  // namespace phaseprof
