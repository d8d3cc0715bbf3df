#pragma once

#include <absl/container/node_hash_map.h>
#include <sys/stat.h>

#include <list>

#include "base/mutex.h"
#include "files/identity.h"
#include "files/root_table.h"
#include "process/process_table.h"

namespace phaseprof {

// Opens the very file, in the very version, that a process mapped, or else says that it is missing.
//
// A path proves nothing: builds delete and overwrite their programs within milliseconds, inode
// numbers are reused at once, and containers have their own files at the same paths.
//
// One thread calls sight(), and another the rest. No file is opened under the lock.
//
// A call waits for about a second at most for a file system that has stopped answering; see
// StallGuard. A descriptor that it returns has a guard unless the file is on our root's device. Use
// it through with_deadline(), and destroy it on any thread.
class FileTable {
 public:
  explicit FileTable(const std::optional<Confinement>& confinement = std::nullopt);

  // Opens the file and keeps it for later samples. Returns a descriptor of it, if it could be
  // opened.
  Fd sight(const Sighting& sighting);
  // Whether that file will stay held for a while without another sighting. Any thread may ask.
  bool will_stay(const Sighting& sighting);
  // Opens an executable whose process has gone. The result is empty unless `path` still leads to
  // that very version of it. A null `root` means our own. Any thread may call it.
  Fd open_by_path(const FileVersion& version, const std::shared_ptr<const Root>& root,
                  const std::string& path);

  // The result is remembered in the mapping, unless the file is missing only because it does not
  // answer. The reference is good until the mapping goes or release_idle() is called.
  const CodeFilePtr& open(const Process& process, const Mapping& mapping);
  const CodeFilePtr& kernel() const { return kernel_; }
  const CodeFilePtr& unknown() const { return unknown_; }
  // Stands for the functions of a language. `name` is such as "[python]".
  CodeFilePtr make_runtime(const std::string& name) {
    return make_file(CodeFile::Kind::kRuntime, name);
  }
  LookupContext lookup_context(const Process& process);
  RootTable& roots() { return roots_; }
  // Any thread may use it.
  StallGuard& guard() const { return roots_.guard(); }

  // Closes the files that nothing uses, because open files keep their file systems busy. Returns
  // their ids.
  std::vector<FileId> release_idle(Nanos time);

  size_t size();

 private:
  struct Held {
    std::optional<FileVersion> version;  // As the kernel reported it in a sighting or an exec.
    Inode inode;                         // As a mapping reported it.
    struct stat status {};
    std::shared_ptr<const Fd> contents;
    ContentStamp stamp;
    bool is_copy = false;
    // A copy of a new library, which is read in place of `contents`, since the build may overwrite
    // those. They stay open, to prove that a later mapping is of the same version.
    std::shared_ptr<const Fd> snapshot;
    Nanos unchanged_until{};  // The file is known to have had this version up to that time.
    bool is_on_root_mount = false;
    CodeFilePtr file;  // Made when a sample first needs it.
    Nanos file_made_at{};
    Nanos last_used{};
    uint32_t uid = 0;  // Of whoever ran it first.
  };
  using HeldPtr = std::shared_ptr<Held>;

  // The result of looking for a file. It has no value if the file system timed out, and is null if
  // the file cannot be found.
  using Found = std::optional<HeldPtr>;

  // The process that used a file, and the file's identity as the kernel reported it.
  struct Origin {
    Inode inode;
    std::optional<FileVersion> version;
    RootKey root{};
    uint32_t uid = 0;
    bool is_sighted_library = false;
  };

  HeldPtr find_version(const FileVersion& version);
  Found find_mapped(const MappedFile& mapped);
  Found open_mapped(const Process& process, const Mapping& mapping);
  Found hold(Fd file, const struct stat& status, const Origin& origin, bool may_copy);
  void take_snapshot(Held& held);
  std::optional<CodeFilePtr> code_file_of(Held& held, const std::string& path);
  bool is_on_root_mount(const Fd& file, RootKey root) const;
  bool make_room_for(uint32_t uid) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool is_harmless(const Held& held) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<HeldPtr> with_inode_number(uint64_t number);
  const CodeFilePtr& placeholder(CodeFile::Kind kind, const std::string& key,
                                 const std::string& path);
  CodeFilePtr make_file(CodeFile::Kind kind, const std::string& path,
                        std::shared_ptr<const Fd> contents = nullptr);
  void release_if(const std::function<bool(const Held&)>& is_idle)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  RootTable roots_;
  dev_t root_device_ = 0;
  FileId last_id_{};
  CodeFilePtr kernel_;
  CodeFilePtr unknown_;
  CodeFilePtr vdso_;
  absl::node_hash_map<std::string, CodeFilePtr> placeholders_;
  std::vector<CodeFilePtr> replaced_;  // Stale ones, until nothing refers to them.

  Mutex mutex_;
  std::list<HeldPtr> held_ ABSL_GUARDED_BY(mutex_);
  uint64_t snapshot_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t copied_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<FileId> released_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace phaseprof
