#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/code_file.h"
#include "model/rows.h"
#include "naming/debug_files.h"
#include "naming/perf_map.h"
#include "sandbox/parser.h"

namespace phaseprof {

// Frames that have been seen for the first time, by file.
struct NameRequests {
  struct Request {
    CodeFilePtr file;
    Viewpoint viewpoint;  // Of a process that ran the file.
    std::vector<FrameRow> frames;
  };

  std::map<FileId, Request> by_file;
  std::vector<FileId> released;  // No more frames will come for these.
};

// Gives every frame a name, if only that of its file. One thread owns it.
class Namer {
 public:
  static constexpr size_t kMaxNameCharacters = 2000;

  struct Sources {
    // Also makes the address an offset into the function, which gives away no kernel layout.
    std::function<std::optional<std::string>(uint64_t& address)> name_kernel_address;
    std::shared_ptr<const Root> own_root;
    DebugFetcher fetch_debug_file;
  };

  explicit Namer(Sources sources) : sources_(std::move(sources)) {}

  // Returns the rows of the files, frames, symbols and names, and a warning for each bad file.
  Rows name(NameRequests requests);
  // Files and names that come again after this get their rows again.
  void start_afresh();

 private:
  struct Known {
    FileRow row;
    bool is_listed = false;
    std::vector<Fd> debug_files;
    PerfMap perf_map;
    bool is_set_aside = false;
  };

  Known& get_to_know(const NameRequests::Request& request);
  void set_aside(const CodeFile& file, Known& known, std::string_view reason);
  std::vector<AddressName> name_in_elf(const NameRequests::Request& request, Known& known);
  void name_frames(NameRequests::Request& request);
  void add_symbol(FrameId frame, int depth, const SourceFunction& function);
  NameId intern(std::string_view text);

  Sources sources_;
  Parser parser_;
  std::map<FileId, Known> known_;
  absl::flat_hash_map<std::string, NameId> names_;
  NameId last_name_{};
  Rows rows_;
};

}  // namespace phaseprof
