#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/stat.h>

#include <list>
#include <mutex>

#include "files/root_table.h"
#include "process/process_table.h"

namespace phaseprof {

// Opens the very file, in the very version, that a process mapped, or else says that it is missing.
//
// A path proves nothing: builds delete and overwrite their programs within milliseconds, inode
// numbers are reused at once, and containers have their own files at the same paths.
//
// One thread calls sight(), and another the rest. No file is opened under the lock.
class FileTable {
 public:
  FileTable();

  // Holds the file for later. Returns a descriptor of it, if it could be opened.
  Fd sight(const Sighting& sighting);
  // Whether that file will stay held for a while without another sighting. Any thread may ask.
  bool will_stay(const Sighting& sighting);

  const CodeFilePtr& open(const Process& process, const Mapping& mapping);
  const CodeFilePtr& kernel() const { return kernel_; }
  const CodeFilePtr& unknown() const { return unknown_; }
  Viewpoint viewpoint(const Process& process);
  RootTable& roots() { return roots_; }

  // Lets go of files that nothing uses, as they keep file systems busy. Returns their ids.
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
    CodeFilePtr file;  // Made when a sample first needs it.
    Nanos last_used{};
    uint32_t uid = 0;  // Of whoever ran it first.
  };
  using HeldPtr = std::shared_ptr<Held>;

  HeldPtr find_version(const FileVersion& version);
  HeldPtr find_mapped(const MappedFile& mapped);
  HeldPtr open_mapped(const Process& process, const Mapping& mapping);
  HeldPtr hold(Fd file, const Inode& inode, const std::optional<FileVersion>& version,
               bool may_copy, uint32_t uid);
  bool make_room_for(uint32_t uid);
  bool is_harmless(const Held& held) const;
  std::vector<HeldPtr> with_inode_number(uint64_t number);
  CodeFilePtr placeholder(CodeFile::Kind kind, const std::string& key, const std::string& path);
  CodeFilePtr make_file(CodeFile::Kind kind, const std::string& path,
                        std::shared_ptr<const Fd> contents = nullptr);
  void release_if(const std::function<bool(const Held&)>& is_idle);

  RootTable roots_;
  dev_t root_device_ = 0;
  FileId last_id_{};
  CodeFilePtr kernel_;
  CodeFilePtr unknown_;
  CodeFilePtr vdso_;
  absl::flat_hash_map<std::string, CodeFilePtr> placeholders_;

  std::mutex mutex_;
  std::list<HeldPtr> held_;
  uint64_t copied_bytes_ = 0;
  std::vector<FileId> released_;
};

}  // namespace phaseprof
