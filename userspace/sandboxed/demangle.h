// Demangles C++ and Rust symbols; other names are returned unchanged. For the sandbox only.
#pragma once

#include <string>
#include <string_view>

namespace phaseprof {

// Drops a symbol version ("@GLIBC_2.2.5") or a compiler's clone suffix (".cold", ".isra.0").
std::string_view plain_symbol(std::string_view symbol);

// Demangles without the parameter list or Rust's hash.
std::string demangle_name(std::string_view symbol);

std::string demangle_signature(std::string_view symbol);

// The part of a C++ symbol's signature that follows `name`, which is its demangled name. It is
// empty for any other symbol.
std::string parameters_of(std::string_view symbol, std::string_view name);

}  // namespace phaseprof
