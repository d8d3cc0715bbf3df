#include "capture/decode_uses.h"

#include <absl/container/inlined_vector.h>

#include <ranges>
#include <string_view>

#include "base/byte_reader.h"
#include "bpf/records.h"

namespace phaseprof {
namespace {

// Takes one path off the front of `text`. Its outermost piece may be an absolute path itself.
std::string take_path(std::string_view& text, bool is_cut) {
  absl::InlinedVector<std::string_view, 16> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find('\0'));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
    if (piece.empty()) {
      break;
    }
    pieces.push_back(piece);
  }
  std::string path = is_cut ? "/..." : "";
  for (size_t at = pieces.size(); at-- > 0;) {
    path += pieces[at].starts_with('/') ? "" : "/";
    path += pieces[at];
  }
  return path;
}

}  // namespace

FileAccess decode_file_use(std::span<const uint8_t> record, Nanos clock_offset) {
  static_assert(PP_RUNS_32_BIT == static_cast<int>(FileAccess::Action::kRun32Bit));
  static_assert(PP_NAME_SLOTS == FileAccess::kNameSlots);
  ByteReader reader(record);
  const auto fixed = reader.read<pp_file_use>();
  FileAccess use{.time = Nanos(fixed.time),
                 .process = ProcessKey{fixed.process},
                 .action = static_cast<FileAccess::Action>(fixed.action),
                 .for_reading = (fixed.flags & PP_FOR_READING) != 0,
                 .for_writing = (fixed.flags & PP_FOR_WRITING) != 0,
                 .is_nameless = (fixed.flags & PP_IS_NAMELESS) != 0,
                 .changed = Nanos(fixed.time),
                 .name = fixed.name};
  if (use.action == FileAccess::Action::kConnect) {
    use.server_pid = static_cast<int>(fixed.device);
    use.server_port = static_cast<uint16_t>(fixed.generation);
  } else {
    use.version = {{fixed.device, fixed.inode, fixed.generation},
                   static_cast<int64_t>(fixed.change_time),
                   fixed.size};
  }
  // A file system that keeps only whole seconds cannot say when a file was complete.
  if (const Nanos changed(fixed.change_time); changed % std::chrono::seconds(1) != Nanos()) {
    use.changed = changed - clock_offset;
  }
  const std::span<const uint8_t> rest = reader.rest();
  std::string_view text(reinterpret_cast<const char*>(rest.data()), rest.size());
  const bool is_cut = (fixed.flags & PP_PATH_IS_CUT) != 0;
  use.path = take_path(text, is_cut);
  use.new_path = text.empty() ? "" : take_path(text, is_cut);
  return use;
}

Wait decode_wait(std::span<const uint8_t> record) {
  static_assert(PP_ON_DISK == static_cast<int>(Blocker::kDisk) && PP_BLOCKERS == kBlockers);
  const auto wait = ByteReader(record).read<pp_wait>();
  return {Nanos(wait.time),
          ProcessKey{wait.process},
          {Nanos(wait.start), Nanos(wait.end)},
          static_cast<Blocker>(wait.blocker % kBlockers)};
}

}  // namespace phaseprof
