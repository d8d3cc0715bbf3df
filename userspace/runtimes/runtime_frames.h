// Gives stacks the frames of Python and Java.
//
// Python runs in a native loop, so its stacks unwind as any other's, but say nothing of the script.
// Its frames change at every call, so BPF reads them at the sample, as it reads a compiler's
// subject (see causes/compiler.h). With each run of frames it gives an address in the native frame
// of the loop that runs them, which is where they are put:
//
//   main > _PyEval_EvalFrameDefault > <module> > sort_files > builtin_sorted > list_sort
//
// Java's frames are on the native stack, and so in the sample's copy of it, but they have no unwind
// tables. Their sizes and names are in the JVM's memory, where they change only when it frees code.
// So they are read from the live process when first met, and kept. hotspot/java_walk.h has the
// method.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "files/file_table.h"
#include "sandbox/answers.h"
#include "unwind/unwinder.h"

namespace phaseprof {

class LiveJvm;

class RuntimeFrames {
 public:
  // Both must outlive this. Warnings go to `rows`.
  RuntimeFrames(FileTable& files, Rows& rows);

  // The frames that were made before this call are no longer valid.
  void begin_sample();
  // See Unwinder::GeneratedWalker.
  bool walk_java(const Process& process, const Event& event, Cursor& cursor,
                 std::vector<Frame>& frames);
  // `frames` are leaf first.
  void add_python(const Process& process, const SampleEvent& sample, std::vector<Frame>& frames);
  void end_exec(const Process& process) { jvms_.erase(process.key); }

  // A JVM's memory goes when it exits, so its samples should not be kept waiting.
  Nanos hurry_until() const { return hurry_until_; }
  size_t size() const { return jvms_.size(); }

 private:
  struct Numbered {
    uint64_t number = 0;
    SourceFunction function;
  };

  Frame frame_of(const CodeFilePtr& language, SourceFunction function, uint64_t stack_pointer);
  std::shared_ptr<LiveJvm> open_jvm(const Process& process);
  void warn_once(std::string_view language, std::string_view path, std::string_view problem);

  FileTable& files_;
  Rows& rows_;
  CodeFilePtr python_;
  CodeFilePtr java_;
  absl::node_hash_map<std::string, Numbered> functions_;
  uint64_t last_number_ = 0;
  // Null for a process that has generated code, but no JVM that can be read.
  absl::flat_hash_map<ProcessKey, std::shared_ptr<LiveJvm>> jvms_;
  absl::flat_hash_map<FileId, std::optional<CompilerFile>> libraries_;
  absl::flat_hash_set<std::string> warned_;
  Nanos hurry_until_{};
};

}  // namespace phaseprof
