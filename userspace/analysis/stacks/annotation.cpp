#include "analysis/stacks/annotation.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

constexpr size_t kListedCandidates = 8;

using Place = std::pair<FileId, uint64_t>;

const CodeRow* code_at(const std::map<Place, const CodeRow*>& code, const FrameRow& frame) {
  const auto after = code.upper_bound({frame.file_id, frame.address});
  const CodeRow* row = after == code.begin() ? nullptr : std::prev(after)->second;
  return row != nullptr && row->file_id == frame.file_id &&
                 frame.address - row->address < row->bytes.size()
             ? row
             : nullptr;
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

// Returns a unique name for each function, in a form that can be given as a query.
std::vector<std::string> full_names(const std::vector<HotFunction>& functions) {
  std::vector<std::string> names;
  std::map<std::string, int> uses;
  for (const HotFunction& function : functions) {
    names.push_back(fmt::format("{}:{}", base_name(function.binary), function.signature));
    ++uses[names.back()];
  }
  std::map<std::string, int> numbers;
  for (std::string& name : names) {
    name += uses[name] > 1 ? fmt::format("#{}", ++numbers[name]) : "";
  }
  return names;
}

Error not_found(const Recording& recording, const std::string& query,
                std::vector<std::string> hottest) {
  const bool is_known = std::ranges::count(recording.rows().names, query, &NameRow::text) > 0;
  const std::string cause = fmt::format(
      is_known ? fmt::runtime("the recording has no code of '{}': it is inlined, in the kernel or "
                              "generated, or has too few samples of its own")
               : fmt::runtime("the recording has no function '{}'"),
      printable(query));
  hottest.resize(std::min(hottest.size(), kListedCandidates));
  return {cause, hottest.empty() ? "only phaseprof record keeps code, and only of sampled functions"
                                 : "the hottest are '" + join(hottest, "', '") + "'"};
}

}  // namespace

std::vector<HotFunction> hot_functions(const Selection& selection) {
  const Recording& recording = selection.recording();
  std::map<Place, const CodeRow*> code;
  for (const CodeRow& row : recording.rows().code) {
    code[{row.file_id, row.address}] = &row;
  }
  // A file that was released and reopened has a second id, so files are matched by build id.
  std::map<std::tuple<std::string_view, std::string_view, FileId, std::string_view>, HotFunction>
      all;
  absl::flat_hash_map<FrameId, HotFunction*> by_frame;
  for (const FrameRow& frame : recording.rows().frames) {
    if (const CodeRow* row = code_at(code, frame)) {
      const FileRow& file = recording.file(frame.file_id);
      const std::string_view name = recording.name(recording.symbols(frame.id).front().function);
      const std::string_view signature = row->signature.empty() ? name : row->signature;
      HotFunction& function =
          all.try_emplace(
                 {file.path, file.build_id, file.build_id.empty() ? file.id : FileId{}, signature},
                 HotFunction{name, signature, file.path})
              .first->second;
      function.parts.emplace(row->address, row);
      by_frame[frame.id] = &function;
    }
  }
  for (const SampleGroup& group : selection.samples()) {
    const std::vector<FrameId>& frames = recording.stack(group.stack).frames;
    if (const auto found = frames.empty() ? by_frame.end() : by_frame.find(frames.back());
        found != by_frame.end()) {
      found->second->samples[recording.frame(frames.back()).address] += group.count;
      found->second->total += group.count;
    }
  }
  std::vector<HotFunction> functions;
  for (auto& [key, function] : all) {
    if (function.total > 0) {
      functions.push_back(std::move(function));
    }
  }
  std::ranges::stable_sort(functions, std::greater(), &HotFunction::total);
  return functions;
}

namespace {

// If `is_loose`, the query may be a glob or leave out namespaces.
bool is_named(const HotFunction& function, const std::string& query, bool is_loose) {
  const std::string wanted = without_spaces(query);
  for (const std::string_view name : {function.name, function.signature}) {
    for (const std::string& form : {std::string(name), fmt::format("{}:{}", function.binary, name),
                                    fmt::format("{}:{}", base_name(function.binary), name)}) {
      if (is_loose ? form.ends_with("::" + query) || matches_glob(query, form)
                   : wanted == without_spaces(form)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

HotFunction find_hot_function(const Selection& selection, const std::string& query) {
  std::vector<HotFunction> functions = hot_functions(selection);
  const std::vector<std::string> names = full_names(functions);
  std::vector<std::string> candidates;
  size_t chosen = 0;
  for (const bool is_loose : {false, true}) {
    for (size_t at = candidates.empty() ? 0 : functions.size(); at < functions.size(); ++at) {
      if (without_spaces(query) == without_spaces(names[at]) ||
          is_named(functions[at], query, is_loose)) {
        chosen = at;
        candidates.push_back(fmt::format("'{}' ({} samples)", names[at], functions[at].total));
      }
    }
  }
  if (candidates.empty()) {
    throw not_found(selection.recording(), query, names);
  }
  if (const size_t count = candidates.size(); count > 1) {
    candidates.resize(std::min(count, kListedCandidates));
    throw Error(
        fmt::format("'{}' names {} functions", printable(query), count),
        "choose one of " + join(candidates, ", ") + (count > kListedCandidates ? ", ..." : ""));
  }
  return std::move(functions[chosen]);
}

std::vector<AnnotatedInstruction> annotate(const Recording& recording, const HotFunction& function,
                                           SandboxClient& sandbox) {
  std::vector<AnnotatedInstruction> instructions;
  for (const auto& [start, part] : function.parts) {
    auto decoded = sandbox.disassemble(
        {ElfAddress{start}, part->bytes, recording.fact(fact::kMachine) == "arm64"});
    if (!decoded) {
      throw Error(fmt::format("the code of '{}' cannot be decoded", function.name), "record anew");
    }
    const std::span<const LineRow> lines =
        recording.lines(part->file_id, start, part->bytes.size());
    for (auto& [address, text] : *decoded) {
      AnnotatedInstruction& instruction =
          instructions.emplace_back(AnnotatedInstruction{raw(address), std::move(text)});
      const auto after = std::ranges::upper_bound(lines, raw(address), {}, &LineRow::address);
      if (after != lines.begin() && std::prev(after)->source) {
        instruction.source = recording.name(*std::prev(after)->source);
        instruction.line = std::prev(after)->line;
      }
    }
  }
  for (const auto& [address, count] : function.samples) {
    const auto after =
        std::ranges::upper_bound(instructions, address, {}, &AnnotatedInstruction::address);
    if (after != instructions.begin()) {
      std::prev(after)->samples += count;
    }
  }
  return instructions;
}

}  // namespace phaseprof
