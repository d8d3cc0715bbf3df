#include "store/instrument_results.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "model/keys.h"
#include "process/tool_name.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kStart = R"({"phaseprof_calls":)";
constexpr size_t kMaxBytes = size_t{1} << 30;
constexpr size_t kMaxNameCharacters = 2000;

// The library writes each non-ASCII byte as the character U+00XX. This turns them back into bytes.
std::string bytes_of(const Json& text) {
  const auto& utf8 = text.get_ref<const std::string&>();
  std::string bytes;
  for (size_t at = 0; at < utf8.size(); ++at) {
    const bool is_pair = (utf8[at] & 0xfe) == 0xc2;
    bytes += is_pair ? static_cast<char>(utf8[at] << 6 | (utf8[at + 1] & 0x3f)) : utf8[at];
    at += is_pair ? 1 : 0;
  }
  return bytes;
}

Tally tally_of(const Json& node, std::string_view metric) {
  const auto found = node.find(metric);
  if (found == node.end()) {
    return {};
  }
  return {found->at(0).get<int64_t>(), found->at(1), found->at(2), found->at(3)};
}

class Reader {
 public:
  explicit Reader(CallId last_id) : last_id_(last_id) {}

  // Adds one process's result. If it throws, nothing has been added.
  void add(const Json& process) {
    if (process.at("phaseprof_calls") != 1) {
      throw Error("it is from a newer phaseprof");
    }
    const Json& nodes = process.at("nodes");
    learn_names(nodes);
    std::vector<std::string> excluded;
    std::ranges::transform(process.at("exclude"), std::back_inserter(excluded), bytes_of);
    const std::string tool = tool_name(bytes_of(process.at("program"))).name;
    std::vector<CallRow> calls;
    // Each node's call id. An excluded function maps to its caller's id.
    std::vector<std::optional<CallId>> ids;
    for (const Json& node : nodes) {
      const int64_t parent = node.at("parent");
      CallRow call{.parent_id = parent < 0 ? std::nullopt : ids.at(parent),
                   .tool = tool,
                   .pid = process.at("pid"),
                   .function = names_.at(bytes_of(node.at("symbol"))),
                   .count = node.at("count"),
                   .throttled = node.at("throttled"),
                   .truncated = node.at("truncated")};
      for (size_t at = 0; at < kCallMetrics.size(); ++at) {
        call.metrics[at] = tally_of(node, kCallMetrics[at]);
        has_metric_[at] = has_metric_[at] || call.metrics[at].sum;
      }
      const bool is_excluded = matches_any_glob(excluded, call.function);
      call.id = is_excluded ? CallId{} : next_id(last_id_);
      ids.push_back(is_excluded ? call.parent_id : call.id);
      if (!is_excluded) {
        calls.push_back(std::move(call));
      }
    }
    costs_.push_back(process.at("cost_ns"));
    wall_ns_ = std::max(wall_ns_, process.at("wall_ns").get<int64_t>());
    lost_calls_ += process.at("lost_calls").get<uint32_t>();
    std::ranges::move(calls, std::back_inserter(rows_.calls));
    target_ = target_.empty() ? tool : target_;
  }

  void warn(std::string text) { rows_.warnings.push_back({std::move(text)}); }
  bool is_empty() const { return costs_.empty(); }

  Rows finish() {
    std::ranges::sort(costs_);
    std::vector<std::string> metrics;
    for (size_t at = 0; at < kCallMetrics.size(); ++at) {
      metrics.insert(metrics.end(), has_metric_[at] ? 1 : 0, std::string(kCallMetrics[at]));
    }
    rows_.facts = {{fact::kCallMetrics, join(metrics, ",")}, {fact::kTarget, target_}};
    rows_.counters = {
        {counter::kCallCostPs, std::llround(std::clamp(costs_[costs_.size() / 2], 0.0, 1e9) * 1e3)},
        {fmt::format("{}calls", counter::kLostEvents), lost_calls_},
        {counter::kWallNs, wall_ns_}};
    return std::move(rows_);
  }

 private:
  void learn_names(const Json& nodes) {
    std::vector<std::string> symbols;
    for (const Json& node : nodes) {
      const std::string symbol = bytes_of(node.at("symbol"));
      if (names_.try_emplace(symbol, shorten(printable(symbol), kMaxNameCharacters)).second) {
        symbols.push_back(symbol);
      }
    }
    if (const auto names = symbols.empty() ? std::nullopt : sandbox_.demangle(symbols)) {
      for (size_t at = 0; at < symbols.size(); ++at) {
        names_[symbols[at]] = shorten((*names)[at], kMaxNameCharacters);
      }
    }
  }

  SandboxClient sandbox_;
  absl::flat_hash_map<std::string, std::string> names_;
  Rows rows_;
  CallId last_id_;
  std::string target_;
  std::vector<double> costs_;
  std::array<bool, kCallMetrics.size()> has_metric_{};
  int64_t wall_ns_ = 0;
  int64_t lost_calls_ = 0;
};

}  // namespace

bool is_instrument_result(int descriptor) {
  std::array<uint8_t, kStart.size()> head{};
  read_at(descriptor, 0, head);
  return std::ranges::equal(head, kStart);
}

Rows read_instrument_result(int descriptor, const std::string& name, CallId last_id) {
  lseek(descriptor, 0, SEEK_SET);
  const std::string text = read_rest(descriptor, kMaxBytes);
  Reader reader(last_id);
  std::string problem;
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    try {
      ++number;
      reader.add(Json::parse(line));
    } catch (const std::exception& error) {
      problem = fmt::format("line {} of '{}' cannot be read: {}", number, printable(name),
                            shorten(printable(error.what()), 200));
      reader.warn(problem + "; that process is left out");
    }
  }
  if (reader.is_empty()) {
    throw Error(problem, "run the program again");
  }
  return reader.finish();
}

}  // namespace phaseprof
