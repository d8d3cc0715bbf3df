#include "naming/debug_frames.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "naming/debug_files.h"
#include "naming/guarded_questions.h"

namespace phaseprof {
namespace {

constexpr Nanos kLongestQuestion = std::chrono::seconds(5);
// Searches may take one part in this many of the time, after a burst of a second or so.
constexpr int kSearchTimeDivisor = 20;
constexpr Nanos kSearchCredit = std::chrono::seconds(20);

std::vector<uint8_t> search_debug_frame(const CodeFile& file,
                                        const std::vector<LookupContext>& lookup_contexts) {
  SandboxClient sandbox(kOwnProgram, kLongestQuestion);
  bool has_stalled = false;
  const auto read = [&](const Fd& from) {
    return ask_about(sandbox, std::array{&from}, has_stalled,
                     [&] { return sandbox.read_debug_frame(from.get()); })
        .value_or(std::vector<uint8_t>());
  };
  const std::optional<Description> description =
      ask_about(sandbox, std::array{file.contents.get()}, has_stalled,
                [&] { return sandbox.describe(file.contents->get()); });
  if (!description) {
    return {};
  }
  if (std::vector<uint8_t> own = read(*file.contents); !own.empty() || description->has_dwarf) {
    return own;
  }
  const DebugFiles found = find_debug_files(sandbox, file, *description, lookup_contexts, {});
  return found.files.empty() ? std::vector<uint8_t>() : read(found.files.front());
}

}  // namespace

std::optional<Fd> DebugFrames::find(const CodeFile& file, const LookupContext& lookup_context) {
  const Nanos start = now();
  if (paid_until_ > start + kSearchCredit) {
    return std::nullopt;
  }
  const std::vector<uint8_t> bytes =
      search_debug_frame(file, with_own_root(lookup_context, own_root_));
  paid_until_ = std::max(paid_until_, start) + (now() - start) * kSearchTimeDivisor;
  Fd section = bytes.empty() ? Fd() : Fd(memfd_create("phaseprof-debug-frame", MFD_CLOEXEC));
  if (section) {
    write_all(section.get(), {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  return section;
}

}  // namespace phaseprof
