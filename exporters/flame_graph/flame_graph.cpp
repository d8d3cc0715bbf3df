// The graph is drawn with its root at the top, because a compiler's stacks are hundreds of frames
// deep and a browser opens a tall picture at its top.
#include "exporters/flame_graph/flame_graph.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "exporters/encoding/units.h"

namespace phaseprof {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 1> kScript = {{
#include "flame_graph_script.inc"
}};

constexpr double kWidth = 1200;
constexpr double kCharacterWidth = 6.7;
constexpr double kNarrowestBox = 0.1;
constexpr int kRowHeight = 16;
constexpr int kHeaderHeight = 48;
// Browsers become slow with more boxes than this, so the narrowest are left out.
constexpr size_t kMaxBoxes = 30'000;

constexpr std::string_view kStyle =
    "text{font:11px monospace;fill:#111} #frames text{pointer-events:none}"
    "#frames g,#reset,#search{cursor:pointer} #frames rect{height:15px}"
    "#frames g:hover rect{stroke:#111} .hidden{display:none} .above{opacity:.55}"
    ".match rect{fill:#e879f9} #reset,#search{fill:#1d4ed8;text-anchor:end}";

// What the counts are: samples, or else microseconds.
enum class GraphKind : uint8_t { kSamples, kWaits, kComparison };

struct Box {
  uint32_t label = 0;
  int depth = 0;
  int64_t start = 0;
  int64_t count = 0;
  int64_t base_count = 0;
};

// Escapes text for XML, which also forbids the characters U+FFFE and U+FFFF.
std::string escaped(std::string_view text) {
  return absl::StrReplaceAll(std::string(text), {{"&", "&amp;"},
                                                 {"<", "&lt;"},
                                                 {">", "&gt;"},
                                                 {"\"", "&quot;"},
                                                 {"\xef\xbf\xbe", "?"},
                                                 {"\xef\xbf\xbf", "?"}});
}

std::vector<Box> lay_out(const LabelledStacks& all, int64_t total) {
  std::vector<Box> boxes;
  std::vector<Box> open;
  int64_t position = 0;
  int64_t base_position = 0;
  const auto close_down_to = [&](size_t depth) {
    for (; open.size() > depth; open.pop_back()) {
      open.back().count = position - open.back().start;
      open.back().base_count += base_position;
      if (static_cast<double>(open.back().count) * kWidth >=
          kNarrowestBox * static_cast<double>(total)) {
        boxes.push_back(open.back());
      }
    }
  };
  for (const LabelledStacks::Stack& stack : all.stacks) {
    close_down_to(std::ranges::mismatch(open, stack.labels, {}, &Box::label).in1 - open.begin());
    while (open.size() < stack.labels.size()) {
      open.push_back(
          {stack.labels[open.size()], static_cast<int>(open.size()), position, 0, -base_position});
    }
    position += stack.count;
    base_position += stack.base_count;
  }
  close_down_to(0);
  std::ranges::sort(boxes, {},
                    [](const Box& box) { return std::tuple(-box.count, box.depth, box.start); });
  boxes.resize(std::min(boxes.size(), kMaxBoxes));
  return boxes;
}

std::string colour_of(const Label& label) {
  struct Shade {
    size_t hue;
    size_t hue_range;
    int saturation;
  };
  // In the order of Label::Kind.
  constexpr std::array<Shade, 9> kShades = {{{210, 15, 75},
                                             {135, 30, 50},
                                             {0, 1, 0},
                                             {8, 40, 90},
                                             {50, 8, 85},
                                             {255, 20, 60},
                                             {45, 12, 85},
                                             {275, 30, 65},
                                             {175, 20, 55}}};
  const Shade& shade = kShades.at(raw(label.kind));
  const size_t hue = shade.hue + std::hash<std::string>()(label.text) % shade.hue_range;
  return fmt::format("hsl({},{}%,74%)", hue, shade.saturation);
}

// The colour is strongest when the count has at least doubled or halved.
std::string colour_of_change(const Box& box) {
  const double change =
      std::log2((static_cast<double>(box.count) + 1) / (static_cast<double>(box.base_count) + 1));
  return fmt::format("hsl({},85%,{:.0f}%)", change > 0 ? 0 : 215,
                     95 - 30 * std::min(std::abs(change), 1.0));
}

std::string amount_text(int64_t count, GraphKind kind) {
  return kind != GraphKind::kSamples ? seconds_text(static_cast<double>(count) / 1e6)
                                     : fmt::format("{} samples", count);
}

void write_box(const Box& box, const Label& label, int64_t total, GraphKind kind, Sink& out) {
  const bool is_comparison = kind == GraphKind::kComparison;
  const auto share_of = [total](int64_t count) {
    return static_cast<double>(std::clamp<int64_t>(count, 0, std::max<int64_t>(total, 0))) /
           static_cast<double>(std::max<int64_t>(total, 1));
  };
  const double share = share_of(box.count);
  const double x = kWidth * share_of(box.start);
  const int y = kHeaderHeight + box.depth * kRowHeight;
  const auto room = static_cast<int>((share * kWidth - 6) / kCharacterWidth);
  out << fmt::format(R"(<g data-place="{} {} {}"><title>{} ({}, {:.2f}%)</title>)"
                     R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="15" fill="{}"/>)"
                     R"(<text x="{:.1f}" y="{}">{}</text></g>)"
                     "\n",
                     box.start, box.count, box.depth, escaped(label.text),
                     amount_text(box.count, kind) +
                         (is_comparison ? ", was " + amount_text(box.base_count, kind) : ""),
                     100 * share, x, y, share * kWidth,
                     is_comparison ? colour_of_change(box) : colour_of(label), x + 3, y + 11,
                     room < 3 ? "" : escaped(shorten(label.text, room)));
}

void write_graph(const LabelledStacks& all, const std::string& title, GraphKind kind, Sink& out) {
  int64_t total = 0;
  for (const LabelledStacks::Stack& stack : all.stacks) {
    total += stack.count;
  }
  const std::vector<Box> boxes = lay_out(all, total);
  const int rows = boxes.empty() ? 0 : std::ranges::max(boxes, {}, &Box::depth).depth + 1;
  out << fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" viewBox="0 0 {0} {1}" data-total="{2}" data-width="{0}" data-character-width="{3}">
<style>{4}</style>
<rect width="100%" height="100%" fill="#fff"/>
<text x="4" y="18" font-weight="bold">{5}</text>
<text id="reset" x="{6}" y="18">Reset</text>
<text id="search" x="{7}" y="18">Search</text>
<text id="status" x="4" y="38">{8}</text>
<g id="frames">
)",
      kWidth, kHeaderHeight + rows * kRowHeight, total, kCharacterWidth, kStyle,
      escaped(title + ": " + amount_text(total, kind)), kWidth - 100, kWidth - 4,
      total != 0                  ? "Click a frame to zoom; press / to search and Escape to reset."
      : kind == GraphKind::kWaits ? "There were no long waits."
                                  : "There are no samples; record for longer, or raise -F.");
  for (const Box& box : boxes) {
    write_box(box, all.labels[box.label], total, kind, out);
  }
  out << "</g>\n<script><![CDATA[\n" << kScript[0].second << "]]></script>\n</svg>\n";
}

}  // namespace

void write_flame_graph(const LabelledStacks& all, const std::string& title, Sink& out) {
  write_graph(all, shorten(title, 100), GraphKind::kSamples, out);
}

void write_wait_flame_graph(const LabelledStacks& all, const std::string& title, Sink& out) {
  write_graph(all, "Waits of " + shorten(title, 100), GraphKind::kWaits, out);
}

void write_differential_flame_graph(const LabelledStacks& all, Sink& out) {
  write_graph(all, "New CPU time, red where it grew and blue where it shrank",
              GraphKind::kComparison, out);
}

}  // namespace phaseprof
