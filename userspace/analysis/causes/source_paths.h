// What can be told about a file of C or C++ code from its path alone.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace phaseprof {

enum class FileRole : uint8_t {
  kSource,         // Such as a .cpp file. It is no header, even where a unity build includes it.
  kProjectHeader,  // The user can edit it.
  kLibraryHeader,  // Of the system, the compiler or a dependency.
};

FileRole role_of_file(std::string_view path);

// What to write after #include: `<regex>` for /usr/include/c++/12/regex. A path that lies in no
// usual include directory is given whole, in quotes.
std::string include_spelling(std::string_view path);

// The short spelling of a library's header, or else the file's base name.
std::string short_file_name(std::string_view path);

}  // namespace phaseprof
