#pragma once

#include <string>

#include "base/fd.h"

namespace phaseprof {

// Returns the text as a numeric address with its port. Throws if it is not an address.
std::string checked_address(const std::string& text);

struct ListeningSocket {
  Fd socket;            // It does not block.
  std::string address;  // With the port that it got, if it asked for port 0.
};

// Throws if it cannot listen there.
ListeningSocket listen_on(const std::string& address);

}  // namespace phaseprof
