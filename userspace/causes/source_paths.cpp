#include "causes/source_paths.h"

#include <filesystem>

#include "files/contents.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxPathBytes = size_t{4} << 20;
constexpr size_t kPathEntryBytes = 96;

std::string real_path_in(const Root* root, const std::filesystem::path& path) {
  if (root != nullptr) {
    if (std::string real = real_path_in_root(*root, path); !real.empty()) {
      return real;
    }
    if (const std::string real = real_path_in_root(*root, path.parent_path()); !real.empty()) {
      return std::filesystem::path(real) / path.filename();
    }
  }
  return path.lexically_normal();
}

}  // namespace

void SourcePaths::resolve(const Process& process, std::string& path) {
  const bool is_absolute = path.starts_with('/');
  if (path.empty() || path.starts_with('<') || (!is_absolute && process.directory.empty())) {
    return;
  }
  if (bytes_ >= kMaxPathBytes) {
    forget();
  }
  if (!is_absolute) {
    path = process.directory + "/" + path;
  }
  const auto [entry, is_new] = real_paths_[process.root].try_emplace(path);
  if (is_new) {
    entry->second = real_path_in(roots_.find(process.root, process.row.pid).get(), path);
    bytes_ += path.size() + entry->second.size() + kPathEntryBytes;
  }
  path = entry->second;
}

void SourcePaths::forget() {
  real_paths_.clear();
  bytes_ = 0;
}

}  // namespace phaseprof
