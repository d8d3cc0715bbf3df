#include "gate/shared_libraries.h"

#include <fcntl.h>

#include <cerrno>
#include <csignal>

#include "base/error.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxTools = 256;

}  // namespace

void SharedLibraries::add(const FileStamp& stamp, const Fd& library) {
  Library& entry = libraries_[stamp.key()];
  entry.stamp = stamp;
  entry.path = open_file(path_of(library.get()), O_PATH);
  entry.is_guarded = true;
  entry.stays_guarded = entry.stays_guarded || !entry.path;
}

void SharedLibraries::remove(const FileKey& library) {
  if (const auto found = libraries_.find(library); found != libraries_.end()) {
    guard(found->second);
    libraries_.erase(found);
  }
  for (auto& [program, libraries] : tools_) {
    libraries.erase(library);
  }
  std::erase_if(tools_, [](const auto& entry) { return entry.second.empty(); });
}

void SharedLibraries::remove_deleted() {
  for (auto next = libraries_.begin(); next != libraries_.end();) {
    if (const auto& [key, library] = *next++; status_of(library.path).st_nlink == 0) {
      remove(FileKey(key));
    }
  }
}

void SharedLibraries::add_tool(const FileKey& library, const Fd* program) {
  const auto found = libraries_.find(library);
  if (found == libraries_.end()) {
    return;
  }
  if (program != nullptr && tools_.size() < kMaxTools && opens_.try_guard(*program)) {
    tools_[FileStamp::of(status_of(*program)).key()].insert(library);
    found->second.has_tools = true;
  } else {
    found->second.stays_guarded = true;
    guard(found->second);
  }
}

void SharedLibraries::expect(const FileKey& program, int pid) {
  for (const FileKey& key : tools_.at(program)) {
    Library& library = libraries_.at(key);
    guard(library);
    library.expected_pids.insert(pid);
  }
}

// A container's overlay may have the library as its lower file, and then has the same breakpoints.
void SharedLibraries::guard(const FileStamp& file) {
  for (auto& [key, library] : libraries_) {
    if (key == file.key() || library.stamp.may_share_breakpoints(file)) {
      guard(library);
    }
  }
}

void SharedLibraries::guard(Library& library) {
  if (!library.is_guarded) {
    opens_.guard(library.path);
    library.is_guarded = true;
  }
}

bool SharedLibraries::is_needed(Library& library) const {
  std::erase_if(library.expected_pids, [](int pid) { return kill(pid, 0) != 0 && errno == ESRCH; });
  return library.stays_guarded || !library.has_tools || !library.expected_pids.empty() ||
         attachments_.covers_any_process(library.stamp);
}

void SharedLibraries::relax_unused() {
  for (auto& [key, library] : libraries_) {
    if (library.is_guarded && !is_needed(library)) {
      opens_.watch_only_writes(library.path);
      library.is_guarded = false;
    }
  }
}

}  // namespace phaseprof
