// The field numbers are those of profile.proto, in github.com/google/pprof.
#include "exporters/pprof/pprof.h"

#include <fmt/format.h>

#include <algorithm>
#include <protozero/pbf_builder.hpp>

#include "exporters/encoding/gzip.h"
#include "exporters/pprof/thinning.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

using Tag = protozero::pbf_tag_type;
using protozero::pbf_builder;

// By default, Pyroscope refuses a profile with more samples, or more bytes before compression.
constexpr size_t kMaxScrapedStacks = 16'000;
constexpr size_t kMaxScrapedBytes = size_t{4} << 20;

enum class Profile : Tag {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kTimeNanos = 9,
  kDurationNanos = 10,
  kPeriodType = 11,
  kPeriod = 12,
  kComment = 13,
};
enum class ValueType : Tag { kType = 1, kUnit = 2 };
enum class Sample : Tag { kLocation = 1, kValue = 2, kLabel = 3 };
enum class ProtoLabel : Tag { kKey = 1, kText = 2 };
enum class ProtoMapping : Tag { kId = 1, kLimit = 3, kFile = 5, kBuildId = 6, kHasFunctions = 7 };
enum class Location : Tag { kId = 1, kMapping = 2, kAddress = 3, kLine = 4 };
enum class Line : Tag { kFunction = 1, kLine = 2 };
enum class Function : Tag { kId = 1, kName = 2, kFile = 4 };

// protozero does not allow adding to the profile while a nested message is open. So each function
// here first obtains the ids that it needs, which may add entries, and then opens its message.
class ProfileBuilder {
 public:
  enum class Counts : uint8_t { kSamples, kMicrosecondsOfWaiting };

  explicit ProfileBuilder(const Recording& recording, Counts counts = Counts::kSamples)
      : recording_(recording), is_of_waits_(counts != Counts::kSamples), profile_(bytes_) {
    text("");
    if (is_of_waits_) {
      add_type(Profile::kSampleType, "off_cpu", "microseconds");
    } else {
      add_type(Profile::kSampleType, "samples", "count");
      add_type(Profile::kSampleType, "cpu", "nanoseconds");
      add_type(Profile::kPeriodType, "cpu", "nanoseconds");
      profile_.add_int64(Profile::kPeriod, recording.period().count());
    }
    profile_.add_int64(Profile::kTimeNanos, recording.counter(counter::kStartUnixNs).value_or(0));
    profile_.add_int64(Profile::kDurationNanos, recording.counter(counter::kWallNs).value_or(0));
  }

  // The tool and the phases are added both as labels, for filtering, and as frames, for flame
  // graphs.
  void add(const SelectedSamples& samples) {
    const StackRow& stack = recording_.stack(samples.stack);
    const std::string& tool = recording_.exec(samples.exec).tool;
    std::vector<uint64_t> locations = {pseudo_location(tool)};
    std::vector<std::pair<int64_t, int64_t>> labels = {{text("tool"), text(tool)}};
    for (const auto& [label, value] : recording_.exec(samples.exec).owner) {
      labels.emplace_back(text(label), text(value));
    }
    for (const SamplePhase& phase : samples.phases) {
      locations.push_back(pseudo_location("phase:" + *phase.name));
    }
    if (!samples.phases.empty()) {
      labels.emplace_back(text("phase"), text(*samples.phases.back().name));
    }
    if (stack.outcome != StackOutcome::kWhole) {
      const std::string_view reason = kStackOutcomeNames.at(raw(stack.outcome));
      locations.push_back(pseudo_location(fmt::format("[{}]", reason)));
    }
    for (const FrameId frame : stack.frames) {
      locations.push_back(location(frame));
    }
    add_sample(locations, samples.count, labels);
  }

  void add(const LabelledStacks& all, const LabelledStacks::Stack& stack) {
    std::vector<uint64_t> locations;
    locations.reserve(stack.labels.size());
    for (const uint32_t label : stack.labels) {
      locations.push_back(pseudo_location(all.labels[label].text));
    }
    add_sample(
        locations, stack.count,
        {{text(is_of_waits_ ? "tool" : "step"), text(all.labels[stack.labels.front()].text)}});
  }

  void add_comment(const std::string& comment) {
    profile_.add_int64(Profile::kComment, text(comment));
  }

  const std::string& bytes() const { return bytes_; }

 private:
  using Lines = std::vector<std::pair<uint64_t, int>>;

  void add_sample(const std::vector<uint64_t>& locations, int64_t count,
                  const std::vector<std::pair<int64_t, int64_t>>& labels) {
    const std::array values = {count, count * recording_.period().count()};
    pbf_builder<Sample> sample(profile_, Profile::kSample);
    sample.add_packed_uint64(Sample::kLocation, locations.rbegin(), locations.rend());
    sample.add_packed_int64(Sample::kValue, values.begin(), values.end() - (is_of_waits_ ? 1 : 0));
    for (const auto& [key, value] : labels) {
      pbf_builder<ProtoLabel> label(sample, Sample::kLabel);
      label.add_int64(ProtoLabel::kKey, key);
      label.add_int64(ProtoLabel::kText, value);
    }
  }

  int64_t text(const std::string& value) {
    const auto [entry, is_new] = strings_.try_emplace(value, strings_.size());
    if (is_new) {
      profile_.add_string(Profile::kString, value);
    }
    return entry->second;
  }

  void add_type(Profile field, const std::string& type, const std::string& unit) {
    const std::pair ids = {text(type), text(unit)};
    pbf_builder<ValueType> message(profile_, field);
    message.add_int64(ValueType::kType, ids.first);
    message.add_int64(ValueType::kUnit, ids.second);
  }

  uint64_t function(const std::string& name, const std::string& source) {
    const std::pair ids = {text(name), text(source)};
    const auto [entry, is_new] = functions_.try_emplace(ids, functions_.size() + 1);
    if (is_new) {
      pbf_builder<Function> message(profile_, Profile::kFunction);
      message.add_uint64(Function::kId, entry->second);
      message.add_int64(Function::kName, ids.first);
      message.add_int64(Function::kFile, ids.second);
    }
    return entry->second;
  }

  // Addresses are ELF addresses, so every mapping starts at 0. `has_functions` tells pprof not to
  // symbolize them again. Parca requires the ids to run from 1, in order.
  uint64_t mapping(FileId id) {
    const auto [entry, is_new] = mappings_.try_emplace(id, mappings_.size() + 1);
    if (is_new) {
      const FileRow& file = recording_.file(id);
      const std::pair ids = {text(file.path), text(file.build_id)};
      pbf_builder<ProtoMapping> message(profile_, Profile::kMapping);
      message.add_uint64(ProtoMapping::kId, entry->second);
      message.add_uint64(ProtoMapping::kLimit, std::numeric_limits<int64_t>::max());
      message.add_int64(ProtoMapping::kFile, ids.first);
      message.add_int64(ProtoMapping::kBuildId, ids.second);
      message.add_bool(ProtoMapping::kHasFunctions, true);
    }
    return entry->second;
  }

  uint64_t add_location(uint64_t mapping_id, uint64_t address, const Lines& innermost_first) {
    pbf_builder<Location> message(profile_, Profile::kLocation);
    message.add_uint64(Location::kId, ++last_location_);
    message.add_uint64(Location::kMapping, mapping_id);
    message.add_uint64(Location::kAddress, address);
    for (const auto& [function_id, number] : innermost_first) {
      pbf_builder<Line> line(message, Location::kLine);
      line.add_uint64(Line::kFunction, function_id);
      line.add_int64(Line::kLine, number);
    }
    return last_location_;
  }

  uint64_t pseudo_location(const std::string& name) {
    uint64_t& id = pseudo_locations_[name];
    if (id == 0) {
      id = add_location(0, 0, {{function(name, ""), 0}});
    }
    return id;
  }

  uint64_t location(FrameId frame) {
    uint64_t& id = locations_[frame];
    if (id == 0) {
      Lines lines;
      for (const SymbolRow& symbol : recording_.symbols(frame)) {
        const std::string source = symbol.source ? recording_.name(*symbol.source) : "";
        lines.emplace_back(function(recording_.name(symbol.function), source),
                           symbol.line.value_or(0));
      }
      std::ranges::reverse(lines);
      const FrameRow& row = recording_.frame(frame);
      id = add_location(mapping(row.file_id), row.address, lines);
    }
    return id;
  }

  const Recording& recording_;
  bool is_of_waits_;
  std::string bytes_;
  pbf_builder<Profile> profile_;
  absl::flat_hash_map<std::string, int64_t> strings_;
  absl::flat_hash_map<std::pair<int64_t, int64_t>, uint64_t> functions_;
  absl::flat_hash_map<FileId, uint64_t> mappings_;
  absl::flat_hash_map<FrameId, uint64_t> locations_;
  absl::flat_hash_map<std::string, uint64_t> pseudo_locations_;
  uint64_t last_location_ = 0;
};

void write_labelled(const LabelledStacks& all, ProfileBuilder&& builder, Sink& out) {
  for (const LabelledStacks::Stack& stack : all.stacks) {
    builder.add(all, stack);
  }
  out << gzip(builder.bytes());
}

}  // namespace

std::string pprof_bytes(const Selection& selection) {
  const std::vector<SelectedSamples> all = distinct_stacks(selection);
  for (size_t most = kMaxScrapedStacks;;) {
    ProfileBuilder builder(selection.recording());
    const std::vector<SelectedSamples> kept = thin_out(all, most);
    if (kept.size() < all.size()) {
      builder.add_comment(
          fmt::format("{} of {} stacks stand for all samples", kept.size(), all.size()));
    }
    for (const SelectedSamples& samples : kept) {
      builder.add(samples);
    }
    const size_t bytes = builder.bytes().size();
    if (bytes <= kMaxScrapedBytes || kept.size() <= 1) {
      return gzip(builder.bytes());
    }
    // Names shrink more slowly than the number of stacks does, so this aims a little lower.
    most = std::max<size_t>(1, kept.size() * kMaxScrapedBytes / bytes * 7 / 8);
  }
}

void write_pprof(const Selection& selection, Sink& out) {
  ProfileBuilder builder(selection.recording());
  for (const SelectedSamples& samples : selection.samples()) {
    builder.add(samples);
  }
  out << gzip(builder.bytes());
}

void write_pprof(const LabelledStacks& all, const Recording& totals, Sink& out) {
  write_labelled(all, ProfileBuilder(totals), out);
}

void write_wait_pprof(const LabelledStacks& all, const Recording& totals, Sink& out) {
  write_labelled(all, ProfileBuilder(totals, ProfileBuilder::Counts::kMicrosecondsOfWaiting), out);
}

}  // namespace phaseprof
