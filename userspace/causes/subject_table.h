#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>

#include "causes/compiler.h"
#include "causes/source_paths.h"
#include "model/events.h"
#include "model/rows.h"

namespace phaseprof {

// Gives each sample of a compiler a subject, or a reason for having none, and gives equal subjects
// one id. Its memory is bounded: past a limit, what comes again merely gets a second id. One thread
// owns it.
class SubjectTable {
 public:
  struct Result {
    std::optional<SubjectId> id;  // Unset if the program is not compiling.
    std::string pass_category;    // Empty unless the subject is a pass.
  };

  // `roots` and `rows` must outlive this.
  SubjectTable(RootTable& roots, std::shared_ptr<const CompilerCode> code, Rows& rows)
      : paths_(roots), code_(std::move(code)), rows_(rows) {}

  // `frames` are the sample's, leaf first.
  Result intern(const Process& process, const SampleEvent& sample, std::span<const Frame> frames);
  // Subjects that come again after this get their rows again.
  void start_afresh();

 private:
  // How reading one compiler has gone so far.
  struct Record {
    int64_t samples = 0;
    int64_t unreadable = 0;
    bool is_distrusted = false;
    bool has_warned = false;
  };

  SubjectChain chain_of(const Process& process, const SampleEvent& sample,
                        std::span<const Frame> frames);
  SubjectChain read_chain(const Process& process, const Causes& causes,
                          std::span<const Frame> frames);
  Record& record_of(const Process& process);
  SubjectChain give_up(const Process& process, std::string_view problem);
  SubjectId intern(std::optional<SubjectId> parent, const ChainedSubject& subject);
  SubjectId resolve_and_intern(const Process& process, std::optional<SubjectId> parent,
                               ChainedSubject& subject);

  SourcePaths paths_;
  std::shared_ptr<const CompilerCode> code_;
  Rows& rows_;
  // By a hash of all fields. The odds that any two of a full table's subjects share one are 1 in
  // 10^9.
  absl::flat_hash_map<uint64_t, SubjectId> ids_;
  // The same ids, by the subject as the compiler has it and by what its path is relative to. Most
  // subjects are found here, and so their paths need not be resolved again.
  absl::flat_hash_map<uint64_t, SubjectId> ids_as_read_;
  SubjectId last_id_{};
  absl::flat_hash_map<std::pair<std::string, int64_t>, Record>
      records_;  // By path and change time.
};

}  // namespace phaseprof
