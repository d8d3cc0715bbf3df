#include "runtimes/hotspot/java_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/text.h"

namespace phaseprof {

std::string java_method_name(std::string_view class_name, std::string_view method) {
  // The class of a lambda has its address in its name, which differs in every run.
  std::string name(class_name.substr(0, class_name.find("+0x")));
  std::ranges::replace(name, '/', '.');
  return fmt::format("{}.{}", name, method);
}

std::string java_parameters(std::string_view signature) {
  constexpr std::string_view kLetters = "BCDFIJSZ";
  constexpr std::array kPrimitives = {"byte", "char", "double", "float",
                                      "int",  "long", "short",  "boolean"};
  std::vector<std::string> types;
  std::string brackets;
  for (size_t at = 1; at < signature.size() && signature[at] != ')'; ++at) {
    const size_t primitive = kLetters.find(signature[at]);
    if (signature[at] == '[') {
      brackets += "[]";
    } else if (primitive != std::string_view::npos) {
      types.push_back(kPrimitives.at(primitive) + std::exchange(brackets, {}));
    } else {
      const size_t end = std::min(signature.find(';', at + 1), signature.size());
      types.push_back(std::string(base_name(signature.substr(at + 1, end - at - 1))) +
                      std::exchange(brackets, {}));
      at = end;
    }
  }
  return fmt::format("({})", fmt::join(types, ", "));
}

}  // namespace phaseprof
