#include "exporters/folded/folded.h"

#include <algorithm>

namespace phaseprof {
namespace {

// Compares two stacks as their output lines compare, byte by byte. That differs from comparing
// label by label: the line `a;x` sorts after `a::b`, although the label `a` sorts before `a::b`.
bool is_line_before(const LabelledStacks& all, const LabelledStacks::Stack& left,
                    const LabelledStacks::Stack& right) {
  const auto [one, other] = std::ranges::mismatch(left.labels, right.labels);
  if (one == left.labels.end() || other == right.labels.end()) {
    return other != right.labels.end();
  }
  const auto with_ending = [&all](const LabelledStacks::Stack& stack, auto at) {
    const bool is_last = at + 1 == stack.labels.end();
    return all.labels[*at].text + (is_last ? " " + std::to_string(stack.count) : ";");
  };
  const std::string& first = all.labels[std::min(*one, *other)].text;
  return all.labels[std::max(*one, *other)].text.starts_with(first)
             ? with_ending(left, one) < with_ending(right, other)
             : *one < *other;
}

// The stacks arrive sorted by label, which is nearly the order of their lines. This merge sort is
// fast on such input, because it merges only the part where two runs overlap.
void sort_lines(LabelledStacks& all) {
  const auto is_before = [&all](const auto& left, const auto& right) {
    return is_line_before(all, left, right);
  };
  const auto stacks = all.stacks.begin();
  const ptrdiff_t count = std::ssize(all.stacks);
  for (ptrdiff_t run = 1; run < count; run *= 2) {
    for (ptrdiff_t at = run; at < count; at += 2 * run) {
      const auto middle = stacks + at;
      if (is_before(middle[0], middle[-1])) {
        std::inplace_merge(
            std::upper_bound(middle - run, middle, middle[0], is_before), middle,
            std::lower_bound(middle, stacks + std::min(at + run, count), middle[-1], is_before),
            is_before);
      }
    }
  }
}

}  // namespace

void write_folded(LabelledStacks all, Sink& out) {
  sort_lines(all);
  for (const LabelledStacks::Stack& stack : all.stacks) {
    std::string_view separator;
    for (const uint32_t label : stack.labels) {
      out << std::exchange(separator, ";") << all.labels[label].text;
    }
    out << " " << std::to_string(stack.count) << "\n";
  }
}

}  // namespace phaseprof
