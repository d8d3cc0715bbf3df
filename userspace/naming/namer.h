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
#include "naming/hot_functions.h"
#include "naming/perf_map.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

// Frames that have been seen for the first time, by file.
struct NameRequests {
  struct Request {
    CodeFilePtr file;
    LookupContext lookup_context;  // Of a process that ran the file.
    std::vector<FrameRow> frames;
    std::vector<FrameId> leaves;  // Of samples, new or not. Only if code is to be kept.
  };

  std::map<FileId, Request> by_file;
  int64_t samples = 0;
  std::vector<FileId> released;  // No more frames will come for these.
};

// Gives every frame a name, if only that of its file. One thread owns it.
//
// A frame is named once. If a hung file system leaves frames with poorer names than they deserve,
// their file is marked stale, so that later samples get new frames, which are named afresh.
class Namer {
 public:
  static constexpr size_t kMaxNameCharacters = 2000;
  static constexpr size_t kMaxCodeBytes = size_t{32} << 20;

  struct Sources {
    // Also makes the address an offset into the function, which gives away no kernel layout.
    std::function<std::optional<std::string>(uint64_t& address)> name_kernel_address;
    std::shared_ptr<const Root> own_root;
    DebugFetcher fetch_debug_file;
    bool keeps_code = false;
  };

  explicit Namer(Sources sources) : sources_(std::move(sources)) {}

  // Returns the rows of the files, frames, symbols, names and hot code, and a warning for each bad
  // file and for each stall that the guard of our own root has seen on any thread.
  Rows name(NameRequests requests);
  // Demangles the names of the functions among them that a compiler gave by their symbols.
  void demangle(std::vector<SubjectRow>& subjects);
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

  struct Retry {
    Nanos time{};
    std::weak_ptr<const CodeFile> file;
  };

  Known& get_to_know(const NameRequests::Request& request);
  void set_aside(const CodeFile& file, Known& known, std::string_view reason);
  std::vector<AddressName> name_in_elf(const NameRequests::Request& request, Known& known);
  void name_frames(NameRequests::Request& request);
  static std::vector<const Fd*> files_of(const CodeFile& file, const Known& known);
  static void give_up_for_now(const CodeFile& file, Known& known);
  void retry_later(const CodeFilePtr& file);
  void keep_code(const NameRequests::Request& request);
  void add_symbol(FrameId frame, int depth, const SourceFunction& function);
  NameId intern(std::string_view text);

  Sources sources_;
  SandboxClient sandbox_;
  std::map<FileId, Known> known_;
  std::map<FileId, Retry> retries_;
  absl::flat_hash_map<std::string, NameId> names_;
  NameId last_name_{};
  HotFunctions hot_;
  size_t code_bytes_ = 0;
  Rows rows_;
};

}  // namespace phaseprof
