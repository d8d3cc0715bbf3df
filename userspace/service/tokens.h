#pragma once

#include <string>
#include <string_view>

namespace phaseprof {

// 256 random bits, in hexadecimal.
std::string random_token();

// Compares in constant time, so that timing does not reveal how much of the token was right.
bool is_token(std::string_view offered, std::string_view token);

}  // namespace phaseprof
