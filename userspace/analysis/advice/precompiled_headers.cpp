// Chooses the headers to precompile for each family of steps, such as a CMake target.
//
// A precompiled header spares every step the parsing of what it holds. In return it must be built
// once, and every step must load it, even one that never included those headers. Both costs grow
// with the time that the contents take to parse once. So for each file that it would hold:
//
//   gain = the file's own time in all steps - its time in one step * (build + load * steps)
//
// For example, a file takes gcc 0.1 s in each of 10 steps, out of 12. With build = 3 and load = 0.1
// the gain is 1.0 - 0.1 * (3 + 0.1 * 12) = 0.58 s. Headers are chosen greedily, each by the gain of
// the files that it would add.
#include <fmt/format.h>

#include "analysis/advice/advisers.h"
#include "base/text.h"

namespace phaseprof {
namespace {

// As multiples of the time to parse the contents once. tests/bench/advice.py checks them.
struct PchCosts {
  double build = 0;
  double load = 0;
};

constexpr PchCosts kGccPchCosts = {3.0, 0.10};
// clang loads a declaration only when a step needs it.
constexpr PchCosts kClangPchCosts = {1.5, 0.03};

constexpr size_t kFamiliesTried = 30;
constexpr size_t kCandidatesTried = 60;
constexpr size_t kMostPrecompiled = 12;
constexpr int64_t kLeastStepsSharing = 3;
constexpr double kLeastShareOfFamily = 0.05;
// What one more header must add to the gain so far. A project's own header must add more, and be
// read by nearly all the steps, because each edit to it would then rebuild them all.
constexpr double kLeastLibraryGain = 0.015;
constexpr double kLeastProjectGain = 0.15;
constexpr double kLeastProjectReach = 0.8;

// In samples.
struct PchEffect {
  double spared = 0;
  double parsed_once = 0;
};

class PchPlan {
 public:
  PchPlan(const CauseTotals& causes, const IncludeGraph& graph, const StepFamily& family,
          const FamilyTotal& total)
      : causes_(causes),
        total_(total),
        costs_(family.tool.starts_with("cc1") ? kGccPchCosts : kClangPchCosts) {
    count_readers(graph);
    for (const auto* entry : ranked(total.headers, &FamilyTotal::Header::samples)) {
      if (candidates_.size() < kCandidatesTried && is_candidate(entry->first)) {
        candidates_.push_back({entry->first, graph.closure(entry->first)});
      }
    }
    choose(FileRole::kLibraryHeader, kLeastLibraryGain);
    choose(FileRole::kProjectHeader, kLeastProjectGain);
  }

  std::vector<std::string> headers() const {
    std::vector<std::string> paths;
    paths.reserve(chosen_.size());
    for (const Candidate* each : chosen_) {
      paths.push_back(each->name->text);
    }
    return paths;
  }
  double spared() const { return effect_.spared; }
  double build_cost() const { return effect_.parsed_once * costs_.build * total_.steps.builds(); }
  double gain() const { return gain_of(effect_); }

 private:
  struct Candidate {
    Name name;
    NameSet closure;
  };

  // A small file is sampled in few of the steps that read it. But it is read by at least as many
  // steps as any file that includes it.
  void count_readers(const IncludeGraph& graph) {
    for (const auto* entry : ranked(total_.headers, &FamilyTotal::Header::steps)) {
      for (std::vector<Name> next = {entry->first}; !next.empty();) {
        const Name file = std::move(next.back());
        next.pop_back();
        if (total_.headers.contains(file) && readers_.emplace(file, entry->second.steps).second) {
          std::ranges::copy(graph.included_by_file(file), std::back_inserter(next));
        }
      }
    }
  }

  // The project must itself include it, since a library's inner headers may not stand alone.
  bool is_candidate(const Name& name) const {
    const std::string_view file = base_name(name->text);
    const auto header = causes_.headers.find(name);
    if (header == causes_.headers.end() || file == "assert.h" || file == "cassert" ||
        (file.find('.') != std::string_view::npos &&
         !matches_any_glob(std::array{"*.h", "*.hh", "*.hpp", "*.hxx"}, file))) {
      return false;
    }
    // A header that few steps read could still show a gain, from the common headers below it.
    if (gain_of({static_cast<double>(readers_.at(name)), 1}) <= 0) {
      return false;
    }
    const bool is_library = name->role == FileRole::kLibraryHeader;
    const auto is_entry = [is_library](const auto& include) {
      const FileRole role = include.first.first->role;
      return is_library ? role != FileRole::kLibraryHeader : role == FileRole::kSource;
    };
    return std::ranges::any_of(header->second.includes, is_entry) &&
           (is_library || static_cast<double>(readers_.at(name)) >=
                              kLeastProjectReach * static_cast<double>(total_.steps.runs()));
  }

  PchEffect effect_of(const Candidate& candidate) const {
    PchEffect effect;
    for (const Name& file : candidate.closure) {
      if (const auto found = total_.headers.find(file);
          found != total_.headers.end() && !held_.contains(file)) {
        const auto samples = static_cast<double>(found->second.self_samples);
        effect.spared += samples;
        effect.parsed_once += samples / static_cast<double>(readers_.at(file));
      }
    }
    return effect;
  }

  double gain_of(const PchEffect& effect) const {
    return effect.spared -
           effect.parsed_once * (costs_.build * total_.steps.builds() +
                                 costs_.load * static_cast<double>(total_.steps.runs()));
  }

  void choose(FileRole role, double least_share) {
    for (size_t added = 0; added < kMostPrecompiled; ++added) {
      const Candidate* best = nullptr;
      double best_gain = least_share * gain();
      for (const Candidate& candidate : candidates_) {
        const double more = candidate.name->role == role ? gain_of(effect_of(candidate)) : 0;
        // Sums over a hash set differ in their last bits from run to run. That must not decide
        // ties.
        if (more > best_gain + 1e-6) {
          best = &candidate;
          best_gain = more;
        }
      }
      if (best == nullptr) {
        return;
      }
      const PchEffect more = effect_of(*best);
      effect_ = {effect_.spared + more.spared, effect_.parsed_once + more.parsed_once};
      held_.insert(best->closure.begin(), best->closure.end());
      std::erase_if(chosen_,
                    [best](const Candidate* each) { return best->closure.contains(each->name); });
      chosen_.push_back(best);
    }
  }

  const CauseTotals& causes_;
  const FamilyTotal& total_;
  PchCosts costs_;
  absl::flat_hash_map<Name, int64_t> readers_;
  std::vector<Candidate> candidates_;
  std::vector<const Candidate*> chosen_;
  NameSet held_;
  PchEffect effect_;
};

std::string how_to_precompile(const StepFamily& family, const FamilyTotal& total,
                              const std::vector<std::string>& headers) {
  std::vector<std::string> spellings;
  std::ranges::transform(headers, std::back_inserter(spellings), include_spelling);
  const std::string list = join(spellings, " ");
  std::string how;
  if (family.kind == StepFamily::Kind::kCmakeTarget) {
    how = fmt::format("Add to CMakeLists.txt: target_precompile_headers({} PRIVATE {})",
                      family.name, list);
  } else if (family.kind == StepFamily::Kind::kMesonTarget) {
    how = fmt::format("Write a pch.h that includes {}, and give the target {}_pch: 'pch.h'.", list,
                      family.is_c ? "c" : "cpp");
  } else {
    how = fmt::format(
        "Write a pch.h that includes {}. Compile it once with the flags of these steps and "
        "-x {}-header -o pch.h.{}. Then add -include pch.h to their flags. If those have "
        "another -include, move that file to the top of pch.h.",
        list, family.is_c ? "c" : "c++", family.tool.starts_with("cc1") ? "gch" : "pch");
  }
  if (total.uses_cache) {
    how += how.ends_with('.') ? " " : ". ";
    how += "ccache needs sloppiness=pch_defines,time_macros to go on caching these steps.";
  }
  return how;
}

}  // namespace

std::vector<Advice> advise_precompiling(const CauseTotals& causes, const IncludeGraph& graph) {
  const auto shared_samples = [](const FamilyTotal& total) {
    int64_t samples = 0;
    for (const auto& [name, header] : total.headers) {
      samples += header.self_samples;
    }
    return total.steps.distinct() >= kLeastStepsSharing ? samples : 0;
  };
  absl::flat_hash_map<const FamilyTotal*, int64_t> sizes;
  for (const auto& [family, total] : causes.families) {
    sizes[&total] = shared_samples(total);
  }
  const auto size_of = [&sizes](const FamilyTotal& total) { return sizes.at(&total); };
  std::vector<Advice> all;
  for (const auto* entry : ranked(causes.families, size_of, kFamiliesTried)) {
    const auto& [family, total] = *entry;
    const PchPlan plan(causes, graph, family, total);
    if (plan.gain() < kLeastShareOfFamily * static_cast<double>(total.samples)) {
      continue;
    }
    const double period = causes.seconds(1);
    Advice advice{.kind = "precompile_header",
                  .saves_cpu_seconds = plan.gain() * period,
                  .samples = std::llround(plan.spared()),
                  .steps = total.steps.runs(),
                  .step_glob = family.step_glob,
                  .headers = plan.headers(),
                  .serial_seconds = plan.build_cost() * period};
    const size_t others = advice.headers.size() - 1;
    advice.subject = advice.headers.front();
    advice.action = fmt::format(
        "precompile {}{} for {} {}", short_file_name(advice.subject),
        others > 0 ? fmt::format(" and {} more", others) : "",
        family.kind == StepFamily::Kind::kSourceFolder ? "the sources in" : "the target",
        family.name);
    advice.why = fmt::format(
        "{} steps spend {:.1f} s of their {:.1f} s in {}{}. "
        "Precompiling would cost about {:.1f} s, and loading the result {:.1f} s in all.",
        advice.steps, plan.spared() * period, causes.seconds(total.samples),
        others > 0 ? "these headers" : "this header",
        family.is_c ? "" : ", counting the templates instantiated there", advice.serial_seconds,
        (plan.spared() - plan.gain() - plan.build_cost()) * period);
    advice.how = how_to_precompile(family, total, advice.headers);
    all.push_back(std::move(advice));
  }
  return all;
}

}  // namespace phaseprof
