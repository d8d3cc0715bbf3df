#include "analysis/causes/step_causes.h"

#include "base/text.h"

namespace phaseprof {
namespace {

// A sample's chain, sorted by kind. The lists have the innermost first.
struct SortedChain {
  std::vector<const HeldSubject*> files;
  std::vector<const HeldSubject*> templates;
  const HeldSubject* function = nullptr;
  const HeldSubject* pass = nullptr;

  bool is_deferred() const {
    return !files.empty() && text_of(files.back()->category) == kDeferredFiles;
  }

  void read(const HeldSubject* leaf) {
    files.clear();
    templates.clear();
    function = pass = nullptr;
    for (const HeldSubject* each = leaf; each != nullptr; each = each->parent.get()) {
      if (each->kind == SubjectKind::kFile) {
        files.push_back(each);
      } else if (each->kind == SubjectKind::kTemplate) {
        templates.push_back(each);
      } else if (each->kind == SubjectKind::kFunction && function == nullptr) {
        function = each;
      } else if (each->kind == SubjectKind::kPass && pass == nullptr) {
        pass = each;
      }
    }
  }
};

void add_pass_samples(std::vector<PassSamples>& passes, const PassSamples& more) {
  if (const auto found = std::ranges::find(passes, more.pass, &PassSamples::pass);
      found != passes.end()) {
    found->samples += more.samples;
  } else {
    passes.push_back(more);
  }
}

// CMake writes a target's objects below CMakeFiles/TARGET.dir, and Meson below TARGET.p.
StepFamily family_of(const StepRow& step, std::string_view source, std::string_view tool) {
  StepFamily family{
      .tool = std::string(tool), .is_c = source.ends_with(".c"), .macros_hash = step.macros_hash};
  for (const auto& [ending, kind] :
       {std::pair<std::string_view, StepFamily::Kind>{".dir/", StepFamily::Kind::kCmakeTarget},
        {".p/", StepFamily::Kind::kMesonTarget}}) {
    if (const size_t at = step.name.find(ending); at != std::string::npos) {
      family.kind = kind;
      family.name = base_name(std::string_view(step.name).substr(0, at));
      family.step_glob = step.name.substr(0, at + ending.size()) + "*";
      return family;
    }
  }
  family.name = directory_name(source);
  family.step_glob = step.source.substr(0, step.source.rfind('/') + 1) + "*";
  return family;
}

// Sums one step apart from the rest, so that each row can count the step once.
class StepSums {
 public:
  void add(const SubjectSamples& samples) {
    ++group_;
    samples_ += samples.count;
    tool_ = samples.tool;
    chain_.read(samples.leaf.get());
    add_files(samples.count);
    add_templates(samples.count);
    add_code(samples);
  }

  void add_to(CauseTotals& causes, const StepRow* step) const {
    const std::string_view source = source_ || step == nullptr ? text_of(source_) : step->source;
    const auto identity = static_cast<uint32_t>(std::hash<std::string>()(
        step != nullptr ? step->name + '\n' + step->source : std::string(source)));
    const int64_t sampled_ns = samples_ * causes.period.count();
    add_headers_to(causes, identity,
                   step != nullptr ? step->cpu_ns.value_or(sampled_ns) : sampled_ns);
    add_templates_to(causes, identity);
    add_code_to(causes);
    // A step that precompiles a header cannot itself use one.
    if (step != nullptr && step->kind == StepKind::kCompile && !step->name.ends_with(".gch") &&
        !step->name.ends_with(".pch")) {
      FamilyTotal& family = causes.families[family_of(*step, source, text_of(tool_))];
      family.samples += samples_;
      family.steps.add(identity);
      family.uses_cache = family.uses_cache || step->cache.has_value();
      for (const auto& [name, header] : headers_) {
        if (header.total.precompilable() > 0) {
          FamilyTotal::Header& total = family.headers[name];
          total = {total.samples + header.total.precompilable(),
                   total.self_samples + header.self.precompilable(), total.steps + 1};
        }
      }
    }
  }

 private:
  // A header or a template can be in a chain more than once. `last_group` makes it count once.
  struct Header {
    HeaderTime total;
    HeaderTime self;
    uint64_t last_group = 0;
  };

  struct Template {
    TemplateTotal sums;
    uint64_t last_group = 0;
  };

  void add_files(int64_t count) {
    const std::vector<const HeldSubject*>& files = chain_.files;
    if (files.empty()) {
      return;
    }
    // A deferred chain may start in a precompiled header, which is not this step's source.
    source_ = chain_.is_deferred() ? source_ : files.back()->name;
    const HeaderTime time = chain_.templates.empty()
                                ? HeaderTime{count}
                                : HeaderTime{0, count, chain_.is_deferred() ? count : 0};
    // From the outside in, so that a header that includes itself arrives by its first #include.
    for (size_t at = files.size() - 1; at-- > 0;) {
      const HeldSubject& file = *files[at];
      if (file.name->role == FileRole::kSource) {
        continue;
      }
      Header& header = headers_[file.name];
      header.self.add(at == 0 ? time : HeaderTime());
      if (std::exchange(header.last_group, group_) != group_) {
        header.total.add(time);
        includes_[{file.name, {files[at + 1]->name, file.line}}] += count;
      }
    }
  }

  void add_templates(int64_t count) {
    if (chain_.templates.empty()) {
      return;
    }
    for (const HeldSubject* each : chain_.templates) {
      auto& [sums, last_group] = templates_[each->name];
      sums.samples += std::exchange(last_group, group_) != group_ ? count : 0;
      sums.self_samples += each == chain_.templates.front() ? count : 0;
      sums.outermost_samples += each == chain_.templates.back() ? count : 0;
      if (!sums.declared.first) {
        sums.declared = {each->file, each->line};
      }
    }
    const HeldSubject& outermost = *chain_.templates.back();
    const bool is_for_project =
        chain_.files.empty() || chain_.files.front()->name->role != FileRole::kLibraryHeader;
    if (is_for_project) {
      used_files_.insert(outermost.file);
    }
    if ((is_for_project || chain_.is_deferred()) && text_of(outermost.category) != kClassTemplate) {
      requests_[{outermost.name, outermost.arguments}] += count;
    }
  }

  void add_code(const SubjectSamples& samples) {
    const HeldSubject* pass = chain_.pass;
    if (pass != nullptr) {
      passes_[{samples.tool, pass->name, pass->category}] += samples.count;
    }
    if (const HeldSubject* function = chain_.function; function != nullptr) {
      CompiledTotal& sums = functions_[{function->name, function->file}];
      sums.samples += samples.count;
      sums.line = function->line;
      if (pass != nullptr) {
        add_pass_samples(sums.passes, {pass->name, pass->category, samples.count});
      }
      used_files_.insert(function->file);
    }
  }

  void add_headers_to(CauseTotals& causes, uint32_t identity, int64_t step_cpu_ns) const {
    for (const auto& [name, header] : headers_) {
      HeaderTotal& total = causes.headers[name];
      total.total.add(header.total);
      total.self.add(header.self);
      total.rebuild_cpu_ns += total.steps.add(identity) ? step_cpu_ns : 0;
    }
    for (const auto& [include, count] : includes_) {
      IncludeTotal& total = causes.headers[include.first].includes[include.second];
      total = {total.samples + count, total.steps + 1};
    }
    for (const Name& file : used_files_) {
      if (const auto found = causes.headers.find(file); found != causes.headers.end()) {
        ++found->second.using_steps;
      }
    }
  }

  void add_templates_to(CauseTotals& causes, uint32_t identity) const {
    for (const auto& [name, each] : templates_) {
      TemplateTotal& total = causes.templates[name];
      total.samples += each.sums.samples;
      total.self_samples += each.sums.self_samples;
      total.outermost_samples += each.sums.outermost_samples;
      ++total.steps;
      // Overloads share a name, and may be declared in several places.
      if (each.sums.declared.first &&
          (!total.declared.first || each.sums.samples > total.largest_step_samples)) {
        total.declared = each.sums.declared;
      }
      total.largest_step_samples = std::max(total.largest_step_samples, each.sums.samples);
    }
    for (const auto& [key, count] : requests_) {
      RequestTotal& total = causes.requests[key];
      total.samples += count;
      total.largest_step_samples = std::max(total.largest_step_samples, count);
      total.steps.add(identity);
    }
  }

  void add_code_to(CauseTotals& causes) const {
    for (const auto& [key, sums] : functions_) {
      CompiledTotal& total = causes.functions[key];
      total.samples += sums.samples;
      ++total.steps;
      for (const PassSamples& pass : sums.passes) {
        add_pass_samples(total.passes, pass);
      }
      if (sums.samples > total.largest_step_samples) {
        total.largest_step_samples = sums.samples;
        total.all_samples_of_that_step = samples_;
        total.line = sums.line;
      }
    }
    for (const auto& [key, count] : passes_) {
      PassTotal& total = causes.passes[key];
      total = {total.samples + count, total.steps + 1};
    }
  }

  SortedChain chain_;
  uint64_t group_ = 0;
  int64_t samples_ = 0;
  Name tool_;
  Name source_;
  absl::flat_hash_map<Name, Header> headers_;
  absl::flat_hash_map<std::pair<Name, FileLine>, int64_t> includes_;  // By header and #include.
  absl::flat_hash_map<Name, Template> templates_;
  absl::flat_hash_map<std::pair<Name, Name>, int64_t> requests_;
  absl::flat_hash_map<std::pair<Name, Name>, CompiledTotal> functions_;
  absl::flat_hash_map<std::tuple<Name, Name, Name>, int64_t> passes_;
  absl::flat_hash_set<Name> used_files_;
};

}  // namespace

void add_step_causes(const StepRow* step, std::span<const SubjectSamples> samples,
                     CauseTotals& causes) {
  StepSums sums;
  for (const SubjectSamples& each : samples) {
    causes.samples_by_kind.at(raw(each.leaf->kind)) += each.count;
    if (each.leaf->kind == SubjectKind::kNone) {
      causes.samples_by_reason[each.leaf->name->text] += each.count;
    }
    sums.add(each);
  }
  sums.add_to(causes, step);
}

}  // namespace phaseprof
