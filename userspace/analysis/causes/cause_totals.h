// What the compilers of a build spent their time on, summed by header, template, function and pass.
// All amounts are counts of samples. CauseTally makes these totals.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/causes/name_pool.h"
#include "base/clock.h"
#include "model/measures.h"
#include "model/subject_rows.h"

namespace phaseprof {

// What reports call a cause of that kind.
inline std::string cause_kind_name(SubjectKind kind) {
  return std::string(kind == SubjectKind::kFile ? "header" : kSubjectKindNames.at(raw(kind)));
}

// Counts the steps in which something was sampled. A state directory can hold many builds, so a
// step of the same name and source may run several times.
class StepCount {
 public:
  // Returns whether this is the step's first run.
  bool add(uint32_t identity) {
    constexpr size_t kMaxRemembered = 10'000;
    const bool is_new =
        seen_.size() < kMaxRemembered ? seen_.insert(identity).second : !seen_.contains(identity);
    ++runs_;
    distinct_ += is_new ? 1 : 0;
    return is_new;
  }

  int64_t runs() const { return runs_; }
  int64_t distinct() const { return distinct_; }
  // How often the average step ran.
  double builds() const {
    return distinct_ > 0 ? static_cast<double>(runs_) / static_cast<double>(distinct_) : 1;
  }
  size_t bytes() const { return seen_.capacity() * (sizeof(uint32_t) + 1); }

 private:
  absl::flat_hash_set<uint32_t> seen_;
  int64_t runs_ = 0;
  int64_t distinct_ = 0;
};

// A file and a line in it. The line is 0 if it is not known.
using FileLine = std::pair<Name, int>;

// The time that a header took. A template that the header's code asks for is charged to the
// template, and is counted apart here.
struct HeaderTime {
  int64_t parsing = 0;
  int64_t instantiating = 0;
  // The part of `instantiating` that the compiler put off until the end of the source.
  int64_t deferred = 0;

  int64_t both() const { return parsing + instantiating; }
  // A precompiled header is saved before the deferred instantiations, so every step repeats them.
  int64_t precompilable() const { return both() - deferred; }
  void add(const HeaderTime& more) {
    parsing += more.parsing;
    instantiating += more.instantiating;
    deferred += more.deferred;
  }
};

struct IncludeTotal {
  int64_t samples = 0;  // With instantiation.
  int64_t steps = 0;
};

struct HeaderReaders {
  int64_t steps = 0;
  double rebuild_cpu_seconds = 0;  // Of all the build's readers, and the steps that need theirs.
};

struct HeaderTotal {
  HeaderTime total;  // With all that it includes.
  HeaderTime self;
  StepCount steps;
  int64_t rebuild_cpu_ns = 0;  // Of one run of each of those steps.
  // Steps that were seen to instantiate or compile code of this file for the project's sake.
  int64_t using_steps = 0;
  // Only the first #include of a header in a step costs time, so only that one is ever seen.
  absl::flat_hash_map<FileLine, IncludeTotal> includes;
  std::optional<HeaderReaders> readers;  // From the files that were opened, and not from samples.

  int64_t parsing() const { return total.parsing; }
};

struct TemplateTotal {
  int64_t samples = 0;  // With the templates that it needs.
  int64_t self_samples = 0;
  int64_t outermost_samples = 0;  // Those in which no other template needed it.
  int64_t steps = 0;
  int64_t largest_step_samples = 0;
  FileLine declared;
};

// A function template that was instantiated neither for another template nor while a library's
// header was being parsed.
struct RequestTotal {
  int64_t samples = 0;
  int64_t largest_step_samples = 0;
  StepCount steps;
};

struct PassSamples {
  Name pass;
  Name category;
  int64_t samples = 0;
};

struct CompiledTotal {
  int64_t samples = 0;
  int64_t steps = 0;
  int line = 0;
  std::vector<PassSamples> passes;
  // Of the step in which it took longest.
  int64_t largest_step_samples = 0;
  int64_t all_samples_of_that_step = 0;

  // Null if no pass is known.
  const PassSamples* costliest_pass() const;
};

struct PassTotal {
  int64_t samples = 0;
  int64_t steps = 0;
};

// Steps that are likely to have the same compiler flags, and so can share a precompiled header.
struct StepFamily {
  enum class Kind : uint8_t { kCmakeTarget, kMesonTarget, kSourceFolder };

  Kind kind = Kind::kSourceFolder;
  std::string name;       // Of the target or the folder.
  std::string step_glob;  // Chooses these steps when given to --step.
  std::string tool;
  bool is_c = false;  // Otherwise C++.
  Measure macros_hash;

  auto operator<=>(const StepFamily&) const = default;
};

struct FamilyTotal {
  struct Header {
    int64_t samples = 0;  // Both counts are of what a precompiled header would spare.
    int64_t self_samples = 0;
    int64_t steps = 0;
  };

  int64_t samples = 0;
  StepCount steps;
  bool uses_cache = false;
  absl::flat_hash_map<Name, Header> headers;
};

struct CauseTotals {
  Nanos period{};
  // Every sample of a compiler is in one of these, by the kind of its chain's leaf.
  std::array<int64_t, kSubjectKindNames.size()> samples_by_kind{};
  std::map<std::string, int64_t> samples_by_reason;  // Of those that had no subject.

  absl::flat_hash_map<Name, HeaderTotal> headers;
  absl::flat_hash_map<Name, TemplateTotal> templates;
  absl::flat_hash_map<std::pair<Name, Name>, RequestTotal> requests;    // By name and arguments.
  absl::flat_hash_map<std::pair<Name, Name>, CompiledTotal> functions;  // By name and source.
  absl::flat_hash_map<std::tuple<Name, Name, Name>, PassTotal> passes;  // Tool, pass and category.
  std::map<StepFamily, FamilyTotal> families;

  // A single recording counts as one window.
  int64_t measured_windows = 0;
  int64_t unmeasured_windows = 0;  // Written by a version that did not record subjects.
  // If not 0, rows that had up to this many samples were dropped on the way, to save memory.
  int64_t dropped_up_to = 0;

  int64_t samples() const;
  int64_t samples_with_subject() const {
    return samples() - samples_by_kind[raw(SubjectKind::kNone)];
  }
  double seconds(int64_t count) const { return static_cast<double>(count) * to_seconds(period); }

  // Roughly what holding the rows costs, without their names.
  size_t bytes() const;
  void drop_rows_up_to(int64_t count);
};

// Gives the texts of a key of the maps above, so that keys can be put in order.
struct KeyText {
  std::string_view operator()(const Name& name) const { return text_of(name); }
  std::string_view operator()(const std::string& text) const { return text; }
  int operator()(int line) const { return line; }
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the key lives in its map.
  const StepFamily& operator()(const StepFamily& family) const { return family; }
  template <typename Key>
    requires requires { typename std::tuple_size<Key>::type; }
  auto operator()(const Key& key) const {
    return std::apply([this](const auto&... part) { return std::tuple((*this)(part)...); }, key);
  }
};

// The entries of a map whose `amount` is above 0, the greatest first, and equals by their keys.
template <typename Map, typename Amount>
std::vector<const typename Map::value_type*> ranked(const Map& map, const Amount& amount,
                                                    size_t limit = SIZE_MAX) {
  std::vector<const typename Map::value_type*> entries;
  entries.reserve(map.size());
  for (const auto& entry : map) {
    if (std::invoke(amount, entry.second) > 0) {
      entries.push_back(&entry);
    }
  }
  const auto kept = entries.begin() + std::min(limit, entries.size());
  std::partial_sort(entries.begin(), kept, entries.end(), [&](const auto* one, const auto* other) {
    const auto first = std::invoke(amount, one->second);
    const auto second = std::invoke(amount, other->second);
    return first != second ? first > second : KeyText()(one->first) < KeyText()(other->first);
  });
  entries.erase(kept, entries.end());
  return entries;
}

}  // namespace phaseprof
