// The samples of the page. The browser filters and sums them, so each group of samples is sent with
// its program, its phases, and its place in two trees: that of stacks, and that of causes.
#include "analysis/stacks/annotation.h"
#include "analysis/stacks/labeller.h"
#include "exporters/page/page_parts.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxAnnotations = 100;

// Paths of labels. A label is a text, its kind, and the number of its function or else -1.
class LabelTrie {
 public:
  uint32_t label(std::string text, Label::Kind kind, int64_t function = -1) {
    return labels_({std::move(text), kind, function});
  }

  // The root is -1.
  int32_t child(int32_t node, uint32_t label) {
    return static_cast<int32_t>(nodes_({node, label}));
  }

  void write(std::string_view name, PageWriter& page) const {
    const std::vector<Key>& labels = labels_.keys();
    page.json.key(name).open('{').key("labels").open('{');
    page.json.column("text", labels, [](const Key& key) { return std::get<0>(key); });
    page.json.column("kind", labels, [](const Key& key) { return int{raw(std::get<1>(key))}; });
    page.json.column("function", labels, [](const Key& key) { return std::get<2>(key); });
    page.json.close('}').key("nodes").open('{');
    page.columns.add("parent", nodes_.keys(), &Node::first);
    page.columns.add("label", nodes_.keys(), &Node::second);
    page.json.close('}').close('}');
  }

 private:
  using Key = std::tuple<std::string, Label::Kind, int64_t>;
  using Node = std::pair<int32_t, uint32_t>;

  Numbering<Key> labels_;
  Numbering<Node> nodes_;
};

// Unlike folded stacks, it keeps apart the functions that share a name, as `report functions` does.
class StackTrie {
 public:
  StackTrie(const Recording& recording, const std::vector<HotFunction>& annotated)
      : recording_(recording),
        annotated_(annotated),
        by_frame_(map_for<std::vector<uint32_t>>(recording.rows().frames)) {}

  int32_t leaf_of(const SelectedSamples& group) {
    int32_t node =
        trie_.child(-1, trie_.label(recording_.exec(group.exec).tool, Label::Kind::kTool));
    for (const SamplePhase& phase : group.phases) {
      node = trie_.child(node, trie_.label("phase:" + *phase.name, Label::Kind::kPhase));
    }
    const auto [leaf, is_new] = leaves_.try_emplace({node, group.stack});
    if (is_new) {
      leaf->second = descend(node, recording_.stack(group.stack));
    }
    return leaf->second;
  }

  void write(PageWriter& page) const {
    trie_.write("stacks", page);
    page.json.objects("functions", functions_.keys(), [&](const Function& function) {
      const auto& [name, variant, binary] = function;
      const auto code = code_.find(function);
      page.json.field("name", name).field("variant", variant);
      page.json.field("binary", page.strings(binary));
      page.json.field("code", code == code_.end() ? Measure() : Measure(code->second));
    });
  }

 private:
  // The name, what tells it from others of that name, and the binary.
  using Function = std::tuple<std::string_view, std::string_view, std::string_view>;

  int32_t descend(int32_t node, const StackRow& stack) {
    if (stack.outcome != StackOutcome::kWhole) {
      const std::string_view reason = kStackOutcomeNames.at(raw(stack.outcome));
      node = trie_.child(node, trie_.label(fmt::format("[{}]", reason), Label::Kind::kReason));
    }
    for (const FrameId frame : stack.frames) {
      for (const uint32_t label : labels_of(frame)) {
        node = trie_.child(node, label);
      }
    }
    return node;
  }

  const std::vector<uint32_t>& labels_of(FrameId id) {
    std::vector<uint32_t>& labels = by_frame_[id];
    if (!labels.empty()) {
      return labels;
    }
    const FrameRow& frame = recording_.frame(id);
    for (const SymbolRow& symbol : recording_.symbols(id)) {
      const std::string& name = recording_.name(symbol.function);
      const Function function{
          name, symbol.variant ? recording_.name(*symbol.variant) : std::string_view(),
          recording_.file(frame.file_id).path};
      const uint32_t number = functions_(function);
      if (recording_.is_kernel(id)) {
        labels.push_back(trie_.label(name + "_[k]", Label::Kind::kKernel, number));
      } else if (labels.empty()) {
        labels.push_back(trie_.label(name, Label::Kind::kFunction, number));
        find_code(function, frame.address);
      } else {
        labels.push_back(trie_.label(name + "_[i]", Label::Kind::kInlined, number));
      }
    }
    return labels;
  }

  void find_code(const Function& function, uint64_t address) {
    const auto found = std::ranges::find_if(annotated_, [&](const HotFunction& each) {
      return each.name == std::get<0>(function) && each.binary == std::get<2>(function) &&
             each.samples.contains(address);
    });
    if (found != annotated_.end()) {
      int64_t& hottest = code_.try_emplace(function, INT64_MAX).first->second;
      hottest = std::min<int64_t>(hottest, found - annotated_.begin());
    }
  }

  const Recording& recording_;
  const std::vector<HotFunction>& annotated_;
  LabelTrie trie_;
  Numbering<Function> functions_;
  absl::flat_hash_map<Function, int64_t> code_;
  IdMap<FrameId, std::vector<uint32_t>> by_frame_;
  absl::flat_hash_map<std::pair<int32_t, StackId>, int32_t> leaves_;
};

// What compilers worked on. A path begins with the kind of work, and leaves out the step and its
// source, so that a header is one wide frame however many steps read it. As in `export --causes`,
// an instantiation leaves out the chain of includes.
class CauseTrie {
 public:
  explicit CauseTrie(const Recording& recording) : recording_(recording) {}

  // Returns -1 for a sample that is not a compiler's.
  int32_t leaf_of(const SelectedSamples& group) {
    const auto [leaf, is_new] = leaves_.try_emplace(group.subject, -1);
    if (is_new && group.subject != SubjectId{}) {
      leaf->second = descend(group.subject);
    }
    return leaf->second;
  }

  void write(PageWriter& page) const { trie_.write("causeStacks", page); }

 private:
  // The work that a subject stands for, and the kind of its label.
  static std::pair<const char*, Label::Kind> looks_of(SubjectKind kind) {
    switch (kind) {
      case SubjectKind::kFile:
        return {"parsing", Label::Kind::kFile};
      case SubjectKind::kTemplate:
        return {"instantiating", Label::Kind::kTemplate};
      case SubjectKind::kFunction:
        return {"optimizing and generating", Label::Kind::kFunction};
      case SubjectKind::kPass:
        return {"optimizing and generating", Label::Kind::kPass};
      default:
        return {"no subject", Label::Kind::kReason};
    }
  }

  int32_t descend(SubjectId leaf) {
    std::vector<const SubjectRow*> chain;
    bool has_template = false;
    for (SubjectId id = leaf; id != SubjectId{};) {
      const SubjectRow& subject = recording_.subject(id);
      has_template = has_template || subject.kind == SubjectKind::kTemplate;
      if (subject.kind != SubjectKind::kFile || !has_template) {
        chain.push_back(&subject);
      }
      id = subject.parent_id.value_or(SubjectId{});
    }
    if (chain.size() > 1 && chain.back()->kind == SubjectKind::kFile) {
      chain.pop_back();
    }
    int32_t node = trie_.child(-1, trie_.label(looks_of(chain[0]->kind).first, Label::Kind::kTool));
    for (; !chain.empty(); chain.pop_back()) {
      node =
          trie_.child(node, trie_.label(chain.back()->name, looks_of(chain.back()->kind).second));
    }
    return node;
  }

  const Recording& recording_;
  LabelTrie trie_;
  absl::flat_hash_map<SubjectId, int32_t> leaves_;
};

// A context is the list of phases that a sample is in. Each is a name and, if the phase is sampled
// and not probed, its category. Returns the number of each group's context.
std::vector<uint32_t> write_contexts(PageWriter& page) {
  using Context = std::vector<std::pair<uint32_t, int64_t>>;
  Numbering<Context> contexts;
  std::vector<uint32_t> numbers;
  Context context;
  for (const SelectedSamples& group : page.selection.samples()) {
    context.clear();
    for (const SamplePhase& phase : group.phases) {
      context.emplace_back(
          page.strings(*phase.name),
          phase.sampled != nullptr ? int64_t{page.strings(phase.sampled->category)} : -1);
    }
    numbers.push_back(contexts(context));
  }
  page.json.objects("contexts", contexts.keys(), [&page](const Context& each) {
    page.json.column("names", each, &Context::value_type::first);
    page.json.column("sampledCategories", each, &Context::value_type::second);
  });
  return numbers;
}

void write_sample_times(PageWriter& page) {
  const std::vector<SelectedSamples>& groups = page.selection.samples();
  std::vector<std::optional<uint32_t>> positions(page.recording.samples().size());
  for (uint32_t at = 0; at < groups.size(); ++at) {
    positions[groups[at].position] = at;
  }
  std::vector<TimedSample> samples;
  for (const auto& [time, group] : page.recording.sample_times()) {
    if (positions[group]) {
      samples.push_back({time, *positions[group]});
    }
  }
  page.json.key("samples").open('{');
  page.columns.add("group", samples, &TimedSample::group).add("time", samples, &TimedSample::time);
  page.json.close('}');
}

void write_annotations(PageWriter& page, const std::vector<HotFunction>& functions,
                       SandboxClient& sandbox) {
  JsonWriter& json = page.json;
  json.objects("annotations", functions, [&](const HotFunction& function) {
    json.field("function", function.name).field("binary", function.binary);
    json.field("samples", function.total);
    json.objects("instructions", annotate(page.recording, function, sandbox),
                 [&json](const AnnotatedInstruction& each) {
                   json.field("address", each.address).field("text", each.text);
                   json.field("samples", each.samples);
                   json.field("file", unless_empty(each.source)).field("line", each.line);
                 });
  });
}

}  // namespace

void write_page_samples(PageWriter& page, SandboxClient& sandbox) {
  std::vector<HotFunction> annotated = hot_functions(page.selection);
  annotated.resize(std::min(annotated.size(), kMaxAnnotations));
  write_annotations(page, annotated, sandbox);
  const std::vector<uint32_t> contexts = write_contexts(page);
  const std::vector<SelectedSamples>& groups = page.selection.samples();
  StackTrie stacks(page.recording, annotated);
  CauseTrie causes(page.recording);
  page.json.key("groups").open('{');
  page.columns.add("node", groups, [&](const auto& group) { return stacks.leaf_of(group); });
  page.columns.add("cause", groups, [&](const auto& group) { return causes.leaf_of(group); });
  page.columns.add("program", groups,
                   [&](const auto& group) { return page.programs.find(group.exec); });
  page.columns.add("count", groups, &SampleGroup::count).add("context", contexts, std::identity());
  page.json.close('}');
  stacks.write(page);
  causes.write(page);
  write_sample_times(page);
}

}  // namespace phaseprof
