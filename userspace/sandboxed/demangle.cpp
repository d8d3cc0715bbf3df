#include "sandboxed/demangle.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

// Keeps libiberty from declaring basename() again, differently.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace phaseprof {
namespace {

std::string demangle(std::string_view symbol, int options) {
  std::string text(symbol);
  if (!symbol.starts_with("_Z") && !symbol.starts_with("_R")) {
    return text;
  }
  // Template-heavy names exceed the demangler's recursion limit, so it is turned off. At worst the
  // sandbox process crashes.
  const std::unique_ptr<char, decltype(&std::free)> result(
      cplus_demangle(text.c_str(), options | DMGL_AUTO | DMGL_NO_RECURSE_LIMIT), std::free);
  return result ? result.get() : text;
}

}  // namespace

std::string_view plain_symbol(std::string_view symbol) {
  size_t end = std::min(symbol.find('@'), symbol.size());
  if (symbol.find('.') < end) {
    for (const std::string_view suffix :
         {".cold", ".isra.", ".part.", ".constprop.", ".lto_priv.", ".llvm.", ".localalias"}) {
      end = std::min(end, symbol.find(suffix));
    }
  }
  return symbol.substr(0, end);
}

std::string demangle_name(std::string_view symbol) {
  return demangle(symbol, DMGL_ANSI);
}

std::string demangle_signature(std::string_view symbol) {
  return demangle(symbol, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP);
}

std::string parameters_of(std::string_view symbol, std::string_view name) {
  const std::string signature = symbol.starts_with("_Z") ? demangle_signature(symbol) : "";
  return signature.starts_with(name) ? signature.substr(name.size()) : "";
}

}  // namespace phaseprof
