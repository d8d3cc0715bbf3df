#include "analysis/causes/source_paths.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace phaseprof {
namespace {

constexpr auto kSourceEndings = std::to_array<std::string_view>(
    {".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".m", ".mm", ".cu", ".cppm", ".ixx"});

constexpr auto kLibraryRoots = std::to_array<std::string_view>(
    {"/usr/include/", "/usr/local/include/", "/usr/lib/", "/usr/lib64/", "/nix/store/"});

constexpr auto kLibraryFolders = std::to_array<std::string_view>(
    {"/include/c++/", "/lib/gcc/", "/lib/clang/", "/sysroot/", "/third_party/", "/third-party/",
     "/thirdparty/", "/3rdparty/", "/external/", "/vendor/", "/_deps/", "/subprojects/",
     "/vcpkg_installed/", "/.conan/", "/.conan2/"});

}  // namespace

FileRole role_of_file(std::string_view path) {
  if (std::ranges::any_of(kSourceEndings, [path](auto each) { return path.ends_with(each); })) {
    return FileRole::kSource;
  }
  const bool is_library =
      std::ranges::any_of(kLibraryRoots, [path](auto each) { return path.starts_with(each); }) ||
      std::ranges::any_of(kLibraryFolders,
                          [path](auto each) { return path.find(each) != std::string_view::npos; });
  return is_library ? FileRole::kLibraryHeader : FileRole::kProjectHeader;
}

std::string include_spelling(std::string_view path) {
  constexpr std::string_view kInclude = "/include/";
  const size_t at = path.rfind(kInclude);
  if (at == std::string_view::npos || role_of_file(path) != FileRole::kLibraryHeader) {
    return '"' + std::string(path) + '"';
  }
  path.remove_prefix(at + kInclude.size());
  // Only a folder that follows `c++` can be a version, as in c++/12. In tr/x.h it is part of the
  // name.
  bool may_be_version = false;
  for (size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    const std::string_view folder = path.substr(0, slash);
    const bool is_version =
        may_be_version && folder.find_first_not_of("v0123456789.") == std::string_view::npos;
    if (!is_version && folder != "c++" && !matches_glob("*-linux-*", folder)) {
      break;
    }
    may_be_version = folder == "c++";
    path.remove_prefix(slash + 1);
  }
  return '<' + std::string(path) + '>';
}

std::string short_file_name(std::string_view path) {
  std::string spelling = include_spelling(path);
  return spelling.starts_with('<') ? spelling : std::string(base_name(path));
}

}  // namespace phaseprof
