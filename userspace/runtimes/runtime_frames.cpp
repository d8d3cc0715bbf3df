#include "runtimes/runtime_frames.h"

#include <fmt/format.h>

#include <cstring>

#include "base/text.h"
#include "naming/guarded_questions.h"
#include "runtimes/hotspot/live_jvm.h"
#include "runtimes/python/python_frames.h"

namespace phaseprof {
namespace {

// Past these limits a table is cleared. A function that recurs then just gets a second number.
constexpr size_t kMaxRuntimeFunctions = 50'000;
constexpr size_t kMaxRuntimeFiles = 256;
// Each JVM takes a descriptor, and memory for what has been read of it.
constexpr size_t kMaxLiveJvms = 256;
constexpr size_t kMaxJvmEntries = 200'000;
constexpr Nanos kHurryTime = std::chrono::seconds(1);
constexpr Nanos kLongestRecognition = std::chrono::seconds(2);

}  // namespace

RuntimeFrames::RuntimeFrames(FileTable& files, Rows& rows)
    : files_(files),
      rows_(rows),
      python_(files.make_runtime("[python]")),
      java_(files.make_runtime("[java]")) {}

void RuntimeFrames::begin_sample() {
  if (functions_.size() >= kMaxRuntimeFunctions) {
    functions_.clear();
  }
}

Frame RuntimeFrames::frame_of(const CodeFilePtr& language, SourceFunction function,
                              uint64_t stack_pointer) {
  Numbered& entry = functions_[fmt::format("{} {} {} {}{}{}", function.line, function.name.size(),
                                           function.variant.size(), function.name, function.variant,
                                           function.source)];
  if (entry.number == 0) {
    entry = {++last_number_, std::move(function)};
  }
  return {&language, entry.number, 0, stack_pointer, &entry.function};
}

void RuntimeFrames::warn_once(std::string_view language, std::string_view path,
                              std::string_view problem) {
  if (warned_.size() < kMaxRuntimeFiles && warned_.emplace(path).second) {
    rows_.warnings.push_back({fmt::format(
        "stacks in {} have no {} frames: {}; they are read from CPython 3.11 to 3.13, and "
        "HotSpot 17 and 21",
        printable(path), language, printable(problem))});
  }
}

void RuntimeFrames::add_python(const Process& process, const SampleEvent& sample,
                               std::vector<Frame>& frames) {
  if (sample.causes.reader != PP_PART_PYTHON || sample.causes.items.empty()) {
    return;
  }
  if (const CauseItem& last = sample.causes.items.back(); last.kind == PP_CAUSE_NONE) {
    if (last.detail == PP_UNKNOWN_COMPILER) {
      warn_once("Python", process.exec.path, last.text);
    }
    return;
  }
  std::vector<Frame> merged;
  auto native = frames.begin();
  for (PythonLoop& loop : python_loops(sample.causes.items)) {
    // A native frame reaches from its own stack pointer up to its caller's.
    for (; native != frames.end() &&
           (native + 1 == frames.end() || native[1].stack_pointer <= loop.address);
         ++native) {
      merged.push_back(*native);
    }
    for (SourceFunction& function : loop.functions) {
      merged.push_back(frame_of(python_, std::move(function), loop.address));
    }
  }
  merged.insert(merged.end(), native, frames.end());
  frames = std::move(merged);
}

std::shared_ptr<LiveJvm> RuntimeFrames::open_jvm(const Process& process) {
  const std::vector<Mapping>& mappings = process.memory.mappings();
  const auto mapping = std::ranges::find_if(
      mappings, [](const Mapping& each) { return base_name(each.file->path) == "libjvm.so"; });
  const auto is_live = [](const auto& entry) { return entry.second != nullptr; };
  if (mapping == mappings.end() ||
      std::cmp_greater_equal(std::ranges::count_if(jvms_, is_live), kMaxLiveJvms)) {
    return nullptr;
  }
  const CodeFilePtr file = files_.open(process, *mapping);
  if (libraries_.size() >= kMaxRuntimeFiles) {
    libraries_.clear();
  }
  const auto [entry, is_new] = libraries_.try_emplace(file->id);
  std::optional<CompilerFile>& library = entry->second;
  if (is_new && file->kind == CodeFile::Kind::kElf) {
    SandboxClient sandbox(kOwnProgram, kLongestRecognition);
    bool has_stalled = false;
    library = ask_about(sandbox, std::array{file->contents.get()}, has_stalled,
                        [&] { return sandbox.recognize_compiler(file->contents->get()); });
  }
  HotSpotAddresses addresses{};
  if (!library || library->parts.size() != 1 ||
      library->parts.front().layout.size() != sizeof(addresses)) {
    warn_once("Java", file->path, "it is not HotSpot, or could not be read");
    return nullptr;
  }
  std::memcpy(addresses.data(), library->parts.front().layout.data(), sizeof(addresses));
  for (uint64_t& address : addresses) {
    address += mapping->start - raw(mapping->offset) + raw(library->code_offset) -
               raw(library->code_address);
  }
  return std::make_shared<LiveJvm>(process.row.pid, file->path, addresses, files_.guard());
}

bool RuntimeFrames::walk_java(const Process& process, const Event& event, Cursor& cursor,
                              std::vector<Frame>& frames) {
  if (!jvms_.contains(process.key)) {
    std::shared_ptr<LiveJvm> opened = open_jvm(process);
    jvms_[process.key] = std::move(opened);
  }
  std::shared_ptr<LiveJvm>& jvm = jvms_[process.key];
  if (!jvm) {
    return false;
  }
  hurry_until_ = event.time + kHurryTime;
  const auto& sample = std::get<SampleEvent>(event.what);
  std::optional<JavaWalk> walk =
      jvm->walk(sample.stack, cursor, event.time, kMaxJvmEntries / jvms_.size());
  if (!jvm->problem().empty()) {
    warn_once("Java", jvm->library(), jvm->problem());
    jvm = nullptr;
  }
  if (!walk) {
    return false;
  }
  for (JavaFrame& frame : walk->frames) {
    frames.push_back(frame_of(java_, std::move(frame.function), frame.stack_pointer));
  }
  cursor = walk->caller;
  return true;
}

}  // namespace phaseprof
