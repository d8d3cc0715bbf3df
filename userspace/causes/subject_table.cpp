#include "causes/subject_table.h"

#include <absl/hash/hash.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxSubjects = 200'000;
constexpr size_t kMaxSubjectCharacters = 4096;
constexpr size_t kMaxRecords = 1024;
// A compiler of which more than half of at least this many samples fail their checks does not have
// the layout that it seemed to have. What did pass is then not to be trusted either.
constexpr int64_t kSamplesToJudge = 200;

bool is_compiler_tool(const Process& process) {
  return std::ranges::any_of(compilers(), [&process](const Compiler& compiler) {
    return std::ranges::count(compiler.tools, process.exec.tool) > 0;
  });
}

std::string storable(std::string_view text) {
  return shorten(printable(text), kMaxSubjectCharacters);
}

std::optional<std::string> storable_if_known(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(storable(text));
}

size_t hash_of_subject(std::optional<SubjectId> parent, const ChainedSubject& subject) {
  return absl::HashOf(parent, subject.kind, subject.line, subject.category, subject.name,
                      subject.file, subject.arguments);
}

}  // namespace

SubjectTable::Record& SubjectTable::record_of(const Process& process) {
  if (records_.size() >= kMaxRecords) {
    records_.clear();
  }
  return records_[{process.exec.path, process.executable.change_time}];
}

SubjectChain SubjectTable::give_up(const Process& process, std::string_view problem) {
  if (is_compiler_tool(process) && !std::exchange(record_of(process).has_warned, true)) {
    rows_.warnings.push_back(
        {fmt::format("causes are unknown for {}: {}; use a supported compiler to see them",
                     printable(process.exec.path), printable(problem))});
  }
  return no_subject(PP_UNKNOWN_COMPILER);
}

SubjectChain SubjectTable::read_chain(const Process& process, const Causes& causes,
                                      std::span<const Frame> frames) {
  // If the sample has failed, the last item says so.
  const auto none = std::ranges::find(causes.items.rbegin(), causes.items.rend(), PP_CAUSE_NONE,
                                      &CauseItem::kind);
  const bool has_subject = none == causes.items.rend();
  const auto compiler = std::ranges::find(compilers(), causes.reader, &Compiler::reader);
  if (compiler == compilers().end() || (!has_subject && none->detail == PP_UNKNOWN_COMPILER)) {
    return give_up(process, has_subject ? "nothing interprets it" : none->text);
  }
  Record& record = record_of(process);
  ++record.samples;
  record.unreadable += !has_subject && none->detail == PP_UNREADABLE ? 1 : 0;
  record.is_distrusted = record.is_distrusted || (record.samples >= kSamplesToJudge &&
                                                  record.unreadable * 2 > record.samples);
  if (record.is_distrusted) {
    return give_up(process, "its memory is not laid out as in other builds of its version");
  }
  if (!has_subject) {
    return no_subject(static_cast<pp_no_subject>(none->detail));
  }
  SubjectChain chain = compiler->interpret(causes.items, {frames, code_.get()});
  return chain.empty() ? no_subject(PP_BETWEEN_SUBJECTS) : std::move(chain);
}

SubjectChain SubjectTable::chain_of(const Process& process, const SampleEvent& sample,
                                    std::span<const Frame> frames) {
  if (!sample.causes.items.empty()) {
    return read_chain(process, sample.causes, frames);
  }
  if (sample.context == SampleContext::kExit) {
    return no_subject(PP_EXITING);
  }
  if (sample.context != SampleContext::kProgram || process.replaced_memory) {
    return no_subject(PP_STARTING_UP);
  }
  return no_subject(PP_NOT_RECOGNIZED);
}

SubjectId SubjectTable::intern(std::optional<SubjectId> parent, const ChainedSubject& subject) {
  const auto [entry, is_new] = ids_.try_emplace(hash_of_subject(parent, subject));
  if (is_new) {
    entry->second = next_id(last_id_);
    rows_.subjects.push_back({last_id_, parent, subject.kind, storable(subject.name),
                              storable_if_known(subject.category), storable_if_known(subject.file),
                              subject.line > 0 ? std::optional(subject.line) : std::nullopt,
                              storable_if_known(subject.arguments)});
  }
  return entry->second;
}

SubjectId SubjectTable::resolve_and_intern(const Process& process, std::optional<SubjectId> parent,
                                           ChainedSubject& subject) {
  std::string& path = subject.kind == SubjectKind::kFile ? subject.name : subject.file;
  if (path.empty()) {
    return intern(parent, subject);
  }
  const std::string_view directory = path.starts_with('/') ? std::string_view() : process.directory;
  const auto [entry, is_new] = ids_as_read_.try_emplace(
      absl::HashOf(hash_of_subject(parent, subject), process.root, directory));
  if (is_new) {
    paths_.resolve(process, path);
    entry->second = intern(parent, subject);
  }
  return entry->second;
}

SubjectTable::Result SubjectTable::intern(const Process& process, const SampleEvent& sample,
                                          std::span<const Frame> frames) {
  const bool needs_reason = is_compiler_tool(process);
  if (sample.causes.reader == PP_PART_PYTHON || (!needs_reason && sample.causes.items.empty())) {
    return {};
  }
  SubjectChain chain = chain_of(process, sample, frames);
  if (!needs_reason && chain.back().kind == SubjectKind::kNone) {
    return {};
  }
  if (std::max(ids_.size(), ids_as_read_.size()) >= kMaxSubjects) {
    start_afresh();
  }
  Result result;
  for (ChainedSubject& subject : chain) {
    result.id = resolve_and_intern(process, result.id, subject);
  }
  result.pass_category = chain.back().kind == SubjectKind::kPass ? chain.back().category : "";
  return result;
}

void SubjectTable::start_afresh() {
  ids_.clear();
  ids_as_read_.clear();
  paths_.forget();
}

}  // namespace phaseprof
