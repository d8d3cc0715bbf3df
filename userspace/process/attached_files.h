#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "model/events.h"

namespace phaseprof {

// Tracks the files whose uprobes are attached to one process. Like the kernel's own state, it is
// copied at a fork and survives an exec.
class AttachedFiles {
 public:
  void apply(const AttachEvent& event) {
    auto file = std::ranges::find(files_, event.inode, &File::inode);
    if (file == files_.end()) {
      file = files_.insert(file, {event.inode});
    }
    file->is_attached = event.kind != AttachEvent::Kind::kDetached;
    if (event.kind == AttachEvent::Kind::kDetached) {
      file->gap = event.reason;
    } else if (event.kind == AttachEvent::Kind::kAttachedLate) {
      file->gap = file->gap.value_or(MissReason::kAttachedLate);
    } else {
      file->gap.reset();
    }
  }

  // Returns the inodes of the files that were attached.
  std::vector<uint32_t> detach_all() {
    std::vector<uint32_t> inodes;
    for (File& file : files_) {
      if (file.is_attached) {
        file = {file.inode, false, MissReason::kNoGate};
        inodes.push_back(file.inode);
      }
    }
    return inodes;
  }

  // A new program has had all the currently attached probes from its start, so their gaps are
  // cleared.
  void begin_exec() {
    for (File& file : files_) {
      file.gap = file.is_attached ? std::nullopt : file.gap;
    }
  }

  // Returns why the current program was without this file's probes for some of its run, or no value
  // if it had them throughout.
  std::optional<MissReason> gap(uint64_t inode) const {
    const auto file = std::ranges::find(files_, static_cast<uint32_t>(inode), &File::inode);
    return file != files_.end() ? file->gap : MissReason::kAttachedLate;
  }

 private:
  struct File {
    uint32_t inode = 0;
    bool is_attached = false;
    std::optional<MissReason> gap;
  };

  std::vector<File> files_;
};

}  // namespace phaseprof
