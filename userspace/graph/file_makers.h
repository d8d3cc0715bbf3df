#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/hash/hash.h>

#include <map>
#include <optional>

#include "graph/path_table.h"

namespace phaseprof {

// A process that made part of what a file holds, or that gave the file its path.
struct FileMaker {
  ProcessId process{};
  Nanos since{};         // When it opened, renamed or linked the file.
  bool is_done = false;  // It was done with the file at that same moment.
};

// The files that the target has written and not deleted: who wrote each, and what it is called now.
//
// Contents belong to an inode, so they follow a file through renames and hard links. Paths are
// followed too, because a rename or a deletion comes to us as text and not as an inode.
class FileMakers {
 public:
  static constexpr size_t kMaxFiles = 1'000'000;
  static constexpr size_t kMaxWriters = 256;  // Of one file. The earliest are forgotten.

  using Makers = absl::InlinedVector<FileMaker, 2>;

  struct Move {
    std::string from;
    std::string to;
  };

  explicit FileMakers(PathTable& paths) : paths_(paths) {}

  // `program` is the process whose exec started the program that opened the file. It is empty for
  // an inherited descriptor. Returns false if a limit made the table forget something.
  bool add_writer(const FileAccess& open, PathKey path, ProcessId process,
                  std::optional<ProcessKey> program);
  bool was_opened_by(const Inode& inode, ProcessKey program) const;
  // Those that a reader depends on, who finds this version of a file at this path.
  Makers makers_of(const FileVersion& version, PathKey path) const;
  // The same for whatever is at a path, for one who moves it without opening it.
  Makers makers_at(PathKey path) const;
  bool exists(PathKey path) const;
  bool has_file_in(const std::string& directory) const;
  // The written files that a rename moves: one file, or all those in a directory.
  std::vector<Move> files_moved_by(const Move& rename) const;

  // Gives the file at `from`, which may be unknown, the further path `to`.
  void link(PathKey from, PathKey to, const FileMaker& maker);
  void remove(PathKey path);

 private:
  struct Writer {
    ProcessId process{};
    Nanos opened{};
    int64_t change_time = 0;  // This and the size are as the writer found them.
    uint64_t size = 0;
  };

  struct File {
    absl::InlinedVector<Writer, 1> writers;
    ProcessKey opened_by{};
    int paths = 0;
  };

  struct InodeHash {
    size_t operator()(const Inode& inode) const {
      return absl::HashOf(inode.device, inode.number, inode.generation);
    }
  };

  struct Name {
    std::optional<Inode> inode;      // Empty if nobody in the target wrote the file.
    std::optional<FileMaker> mover;  // Whoever renamed or linked the file to here.
  };

  const Name* find_name(PathKey path) const;
  void set_name(PathKey path, const Name& name);

  PathTable& paths_;
  absl::flat_hash_map<Inode, File, InodeHash> files_;
  absl::flat_hash_map<PathKey, Name> names_;
  std::map<std::string_view, PathKey> sorted_names_;
};

}  // namespace phaseprof
