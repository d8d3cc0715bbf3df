#pragma once

#include <string>
#include <string_view>

namespace phaseprof {

// "java/util/HashMap" and "put" give "java.util.HashMap.put".
std::string java_method_name(std::string_view class_name, std::string_view method);
// "(Ljava/lang/String;[I)V" gives "(String, int[])".
std::string java_parameters(std::string_view signature);

}  // namespace phaseprof
