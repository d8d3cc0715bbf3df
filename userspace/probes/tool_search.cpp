#include "probes/tool_search.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <glob.h>

#include <filesystem>

#include "base/text.h"
#include "model/machine.h"

namespace phaseprof {
namespace {

std::string system_libraries() {
  return fmt::format("/usr/local/lib:/lib/{0}:/usr/lib/{0}:/lib64:/usr/lib64:/lib:/usr/lib",
                     kMultiarchName);
}

std::string escaped(std::string_view directory) {
  return absl::StrReplaceAll(
      std::string(directory),
      {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}, {"{", "\\{"}});
}

std::vector<std::string> expand(const std::string& pattern) {
  std::vector<std::string> paths;
  glob_t matches{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only tilde expansion is unsafe, and it is not asked for.
  if (glob(pattern.c_str(), GLOB_NOSORT | GLOB_BRACE, nullptr, &matches) == 0) {
    paths.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  }
  globfree(&matches);
  return paths;
}

void add_matches(const std::string& pattern, std::set<std::string>& paths) {
  for (const std::string& match : expand(pattern)) {
    std::error_code failure;
    if (std::filesystem::is_regular_file(match, failure)) {
      paths.insert(canonical_path(match));
    }
  }
}

// The folders that a toolchain's programs may be in. A cross toolchain keeps its linker in
// TRIPLET/bin, and one that was unpacked from packages has usr/bin.
std::set<std::string> program_folders(const std::string& toolchain) {
  std::set<std::string> folders;
  const bool is_literal = !canonical_path(toolchain).empty();
  for (const std::string& match : is_literal ? std::vector{toolchain} : expand(toolchain)) {
    std::error_code failure;
    const std::string path = canonical_path(match);
    if (path.empty()) {
      continue;
    }
    const std::string folder =
        std::filesystem::is_directory(path, failure) ? path : directory_name(path);
    for (const std::string& each :
         expand(escaped(folder) +
                (base_name(folder) == "bin" ? "{,/../*-*-*/bin}" : "{,/bin,/usr/bin,/*-*/bin}"))) {
      folders.insert(canonical_path(each));
    }
  }
  folders.erase("");
  return folders;
}

// A cross toolchain's programs have a prefix, as in arm-none-eabi-gcc. The preset's absolute paths
// are taken as relative to the toolchain, as if that were the root of a system.
void add_toolchain_tools(const std::string& toolchain, const Preset& preset,
                         std::set<std::string>& tools) {
  for (const std::string& folder : program_folders(toolchain)) {
    for (const std::string& pattern : preset.programs) {
      add_matches(escaped(folder) + "/{,*-*-}" + pattern, tools);
    }
    for (const std::string& pattern : preset.paths) {
      if (!pattern.starts_with("~/")) {
        add_matches(escaped(folder) + (pattern.starts_with('/') ? "" : "/") + pattern, tools);
      }
    }
  }
}

}  // namespace

std::string canonical_path(const std::string& path) {
  std::error_code failure;
  return std::filesystem::canonical(path, failure);
}

std::set<std::string> find_programs(const std::string& pattern, const SearchPlaces& places) {
  std::set<std::string> directories;
  for (const std::string_view directory : split(places.path, ':')) {
    directories.insert(canonical_path(std::string(directory)));
  }
  for (const std::string& toolchain : places.toolchains) {
    directories.merge(program_folders(toolchain));
  }
  directories.erase("");
  std::set<std::string> programs;
  for (const std::string& directory : directories) {
    add_matches(escaped(directory) + "/" + pattern, programs);
  }
  return programs;
}

std::set<std::string> find_preset_tools(const Preset& preset, const SearchPlaces& places) {
  std::set<std::string> tools;
  for (const std::string& pattern : preset.programs) {
    tools.merge(find_programs(pattern, places));
  }
  std::set<std::string> directories;
  for (const std::string& program : tools) {
    directories.insert(directory_name(program));
  }
  for (const std::string& pattern : preset.paths) {
    if (pattern.starts_with('/')) {
      add_matches(pattern, tools);
    } else if (pattern.starts_with("~/")) {
      add_matches(escaped(places.home) + pattern.substr(1), tools);
    } else {
      for (const std::string& directory : directories) {
        add_matches(escaped(directory) + "/" + pattern, tools);
      }
    }
  }
  for (const std::string& toolchain : places.toolchains) {
    add_toolchain_tools(toolchain, preset, tools);
  }
  return tools;
}

bool has_preset_tools(const std::string& toolchain, const std::vector<Preset>& presets) {
  std::set<std::string> tools;
  for (const Preset& preset : presets) {
    add_toolchain_tools(toolchain, preset, tools);
  }
  return !tools.empty();
}

std::vector<std::string> library_candidates(const std::string& library, const std::string& path,
                                            const Description& description,
                                            const SearchPlaces& places) {
  if (library.find('/') != std::string::npos) {
    return {library};
  }
  const std::string origin = directory_name(path);
  const std::string own =
      absl::StrReplaceAll(description.library_path, {{"${ORIGIN}", origin}, {"$ORIGIN", origin}});
  std::vector<std::string> candidates;
  // The last is for a toolchain whose setup script will put its own libraries on LD_LIBRARY_PATH.
  for (const std::string& list :
       {places.library_path, own, system_libraries(), origin + "/../lib"}) {
    for (const std::string_view directory : split(list, ':')) {
      candidates.push_back(std::string(directory) + "/" + library);
    }
  }
  return candidates;
}

}  // namespace phaseprof
