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
#include "naming/generated_code.h"
#include "naming/hot_functions.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

// The frames that need names because they were seen for the first time, grouped by file.
struct NameRequests {
  struct Request {
    CodeFilePtr file;
    LookupContext lookup_context;  // From a process that ran the file.
    std::vector<FrameRow> frames;
    std::vector<SourceFunction> functions;  // One for each frame, if the file is a runtime.
    // The leaf frame of every sample, new or not. Filled only if hot code is to be kept.
    std::vector<FrameId> leaves;
  };

  std::map<FileId, Request> by_file;
  int64_t samples = 0;
  std::vector<FileId> released;  // Files for which no more frames will come.
  // More requests will follow before anything reads the rows. So the rows of generated code that
  // has no name yet may be left for later.
  bool may_wait = false;
};

// Symbolizes frames. A frame with no symbol is named after its file. A Namer is not thread-safe.
//
// Each frame is named only once. If a hung file system left some frames without their proper names,
// their file is marked stale. Later samples then get new frames, which are named again.
class Namer {
 public:
  static constexpr size_t kMaxNameCharacters = 2000;
  static constexpr size_t kMaxCodeBytes = size_t{32} << 20;

  struct Sources {
    // Also turns `address` into an offset within its function, so that the recording does not
    // reveal the kernel's address layout.
    std::function<std::optional<std::string>(uint64_t& address)> name_kernel_address;
    std::shared_ptr<const Root> own_root;
    DebugFetcher fetch_debug_file;
    bool keeps_code = false;
  };

  explicit Namer(Sources sources) : sources_(std::move(sources)) {}

  // Returns the rows for files, frames, symbols, names and hot code. The rows include a warning for
  // each unreadable file, and for each stall that the StallGuard of the profiler's own root has
  // seen on any thread.
  Rows name(NameRequests requests);
  // Demangles the names of the functions among them that a compiler gave by their symbols.
  void demangle(std::vector<SubjectRow>& subjects);
  // Forgets which file and name rows have been returned, so that they are returned again when next
  // used.
  void start_afresh();

 private:
  struct FileState {
    FileRow row;
    bool is_listed = false;
    std::vector<Fd> debug_files;
    bool is_unusable = false;
  };

  struct Generated {
    GeneratedCode code;
    std::weak_ptr<const CodeFile> file;
    std::string unnamed;
  };

  struct Retry {
    Nanos time{};
    std::weak_ptr<const CodeFile> file;
  };

  FileState& load_file(const NameRequests::Request& request);
  void mark_unusable(const CodeFile& file, FileState& state, std::string_view reason);
  std::vector<AddressName> name_in_elf(const NameRequests::Request& request, FileState& state);
  void name_frames(NameRequests::Request& request);
  void name_generated_code(const NameRequests& requests);
  static std::vector<const Fd*> files_of(const CodeFile& file, const FileState& state);
  static void give_up_for_now(const CodeFile& file, FileState& state);
  void retry_later(const CodeFilePtr& file);
  void keep_code(const NameRequests::Request& request);
  void add_symbol(FrameId frame, int depth, const SourceFunction& function);
  NameId intern(std::string_view text);

  Sources sources_;
  SandboxClient sandbox_;
  std::map<FileId, FileState> files_;
  std::map<FileId, Generated> generated_;
  std::map<FileId, Retry> retries_;
  absl::flat_hash_map<std::string, NameId> names_;
  NameId last_name_{};
  HotFunctions hot_;
  size_t code_bytes_ = 0;
  Rows rows_;
};

}  // namespace phaseprof
