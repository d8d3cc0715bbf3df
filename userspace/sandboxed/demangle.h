// For the sandbox only. A name that is not mangled comes back as it is.
#pragma once

#include <string>
#include <string_view>

namespace phaseprof {

// Drops a symbol version, and the suffix that a compiler gives to a clone or a part of a function.
std::string_view plain_symbol(std::string_view symbol);

// Without parameters or Rust's hash.
std::string demangle_name(std::string_view symbol);

std::string demangle_signature(std::string_view symbol);

}  // namespace phaseprof
