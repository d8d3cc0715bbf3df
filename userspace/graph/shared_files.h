// What steps share without depending on each other.
#pragma once

#include <string_view>

namespace phaseprof {

// Whether a file is one that tools keep for themselves, such as a cache's statistics. Whichever
// step runs first writes it and later ones read it, but the steps could run in any order.
bool is_bookkeeping_file(std::string_view path);

// Whether a Unix socket belongs to a system service that does no work for a build, such as the name
// service cache.
bool is_system_socket(std::string_view path);

}  // namespace phaseprof
