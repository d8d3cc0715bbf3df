#include "exporters/folded.h"

#include <algorithm>

namespace phaseprof {
namespace {

// Lines go by their bytes, where `a;x` comes after `a::b` although `a` comes before it.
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

}  // namespace

void write_folded(LabelledStacks all, Sink& out) {
  std::ranges::stable_sort(all.stacks, [&all](const auto& left, const auto& right) {
    return is_line_before(all, left, right);
  });
  for (const LabelledStacks::Stack& stack : all.stacks) {
    std::string_view separator;
    for (const uint32_t label : stack.labels) {
      out << std::exchange(separator, ";") << all.labels[label].text;
    }
    out << " " << std::to_string(stack.count) << "\n";
  }
}

}  // namespace phaseprof
