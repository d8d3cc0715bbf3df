#include "service/tokens.h"

#include <fmt/format.h>
#include <sys/random.h>

#include <array>
#include <cerrno>

#include "base/error.h"

namespace phaseprof {

std::string random_token() {
  std::array<uint8_t, 32> secret{};
  if (getrandom(secret.data(), secret.size(), 0) != std::ssize(secret)) {
    throw system_error("cannot make a token", errno);
  }
  return fmt::format("{:02x}", fmt::join(secret, ""));
}

bool is_token(std::string_view offered, std::string_view token) {
  size_t difference = offered.size() ^ token.size();
  for (size_t at = 0; at < token.size(); ++at) {
    difference |= static_cast<uint8_t>(token[at] ^ (at < offered.size() ? offered[at] : 0));
  }
  return difference == 0;
}

}  // namespace phaseprof
