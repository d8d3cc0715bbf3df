#include "tests/support/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof::test {
namespace {

Row to_row(const nlohmann::json& object) {
  Row row;
  const nlohmann::json flat = object.flatten();
  for (const auto& [pointer, value] : flat.items()) {
    std::string key = pointer.substr(1);
    std::ranges::replace(key, '/', '.');
    if (value.is_null()) {
      row.nulls.push_back(key);
    } else if (value.is_string()) {
      row.texts[key] = value.get<std::string>();
    } else {
      row.numbers[key] =
          value.is_boolean() ? static_cast<double>(value.get<bool>()) : value.get<double>();
    }
  }
  return row;
}

}  // namespace

double Row::operator[](const std::string& key) const {
  if (!numbers.contains(key)) {
    throw Error("there is no number " + key);
  }
  return numbers.at(key);
}

const std::string& Row::text(const std::string& key) const {
  if (!texts.contains(key)) {
    throw Error("there is no text " + key);
  }
  return texts.at(key);
}

bool Row::is_null(const std::string& key) const {
  return std::ranges::count(nulls, key) == 1;
}

std::vector<Row> parse_rows(const std::string& json) {
  const nlohmann::json document = nlohmann::json::parse(json);
  if (document.is_object()) {
    return {to_row(document)};
  }
  std::vector<Row> rows;
  std::ranges::transform(document, std::back_inserter(rows), to_row);
  return rows;
}

Folded parse_folded(const std::string& text) {
  Folded folded;
  for (const std::string_view line : split(text, '\n')) {
    const size_t space = line.rfind(' ');
    folded.lines.emplace_back(line.substr(0, space), std::stoll(std::string(line.substr(space))));
  }
  return folded;
}

int64_t Folded::count(const std::string& glob) const {
  int64_t total = 0;
  for (const auto& [stack, samples] : lines) {
    total += matches_glob(glob, stack) ? samples : 0;
  }
  return total;
}

double Folded::share(const std::string& glob, const std::string& among) const {
  Folded some = *this;
  std::erase_if(some.lines, [&](const auto& line) { return !matches_glob(among, line.first); });
  return static_cast<double>(some.count(glob)) /
         static_cast<double>(std::max<int64_t>(some.count("*"), 1));
}

std::string Folded::excerpt(const std::string& among) const {
  std::string text;
  for (const auto& [stack, samples] : lines) {
    if (matches_glob(among, stack) && text.size() < 4000) {
      text += fmt::format("{} {}\n", shorten(stack, 400), samples);
    }
  }
  return text;
}

std::vector<Row> ProfileTest::report(const std::string& view_and_flags) const {
  return parse_rows(run("$PP report " + recording_ + " --format json " + view_and_flags));
}

Row ProfileTest::phase(const std::string& name, const std::string& flags) const {
  std::vector<Row> rows = report("phases " + flags);
  std::erase_if(rows, [&](const Row& row) { return row.text("phase") != name; });
  if (rows.size() != 1) {
    throw Error(fmt::format("{} rows are named {}:\n{}", rows.size(), name,
                            run(fmt::format("$PP report {0} phases; $PP report {0}", recording_))));
  }
  return rows.front();
}

Folded ProfileTest::folded(const std::string& flags) const {
  return parse_folded(run("$PP export " + recording_ + " --format folded " + flags));
}

void ProfileTest::expect_all(const std::string& among, const std::string& glob,
                             int64_t least) const {
  Folded stacks = folded();
  // How many samples are due follows from a duration, and a busy emulator drops timer ticks.
  least = is_in_guest() ? (least + 9) / 10 : least;
  EXPECT_GE(stacks.count(among), least) << among << " in\n" << stacks.excerpt();
  std::erase_if(stacks.lines, [&](const auto& line) { return matches_glob(glob, line.first); });
  EXPECT_EQ(stacks.excerpt(among), "") << "these do not match " << glob;
}

void ProfileTest::expect_samples(const std::string& glob, double cpu_seconds) const {
  const Folded stacks = folded();
  const auto count = static_cast<double>(stacks.count(glob));
  const double due = cpu_seconds / summary()["period_seconds"];
  // A busy emulator drops timer ticks.
  if (is_in_guest()) {
    EXPECT_GE(count, due / 20) << glob << " in\n" << stacks.excerpt();
    return;
  }
  // The timer belongs to the CPU, so a program that shares its CPU gains or loses a part of a
  // sample in each time slice. That adds a variance of at most 1/4 for each slice, which lasts at
  // least about a millisecond, and never more than counting at random does. The timer's rate varies
  // by 3%.
  const double deviation = std::sqrt(std::min(due, 1e3 * cpu_seconds / 4));
  EXPECT_NEAR(count, due, 0.04 * due + 4 * deviation) << glob << " in\n" << stacks.excerpt();
}

void ProfileTest::expect_nothing_lost() const {
  const Row totals = summary();
  EXPECT_EQ(totals["lost_samples"], 0);
  EXPECT_EQ(totals["lost_events"], 0);
  EXPECT_EQ(totals["samples"], totals["samples_taken"]);
}

}  // namespace phaseprof::test
