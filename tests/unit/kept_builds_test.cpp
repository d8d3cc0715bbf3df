// The service's list of builds, its retention, and the trends in it.
#include <filesystem>
#include <random>

#include "analysis/history/lasting_changes.h"
#include "analysis/recording/build_folder.h"
#include "service/build_archive.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

// A build time of 100 s that varies by up to a sixth, with one build in 15 far slower.
std::vector<double> noisy_builds(std::mt19937& random, size_t count) {
  std::vector<double> values;
  while (values.size() < count) {
    values.push_back(std::uniform_real_distribution(85.0, 115.0)(random) *
                     (random() % 15 == 0 ? 3 : 1));
  }
  return values;
}

TEST(LastingChanges, NoiseAndSingleSlowBuildsAreSeldomFlaggedAndADoublingIsFoundAtItsBuild) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must be repeatable.
  constexpr int kTrials = 1000;
  int false_alarms = 0;
  int found = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<double> values = noisy_builds(random, 20);
    false_alarms += find_lasting_changes(values, 1).empty() ? 0 : 1;
    const size_t first = 7 + random() % 7;
    std::for_each(values.begin() + static_cast<ptrdiff_t>(first), values.end(),
                  [](double& value) { value *= 2; });
    const std::vector<LastingChange> changes = find_lasting_changes(values, 1);
    found += changes.size() == 1 && changes[0].first == first ? 1 : 0;
  }
  EXPECT_LE(false_alarms, kTrials / 200);
  // If the last build before the change happens to be a slow one, nothing can tell the difference.
  EXPECT_GE(found, kTrials * 85 / 100);
}

TEST(LastingChanges, AChangeMustLastAndPassTheFloorAndItsEndIsAChangeToo) {
  std::vector<double> values(30, 10);
  std::fill_n(values.begin() + 10, 3, 20);
  EXPECT_TRUE(find_lasting_changes(values, 1).empty());
  std::fill_n(values.begin() + 10, 6, 20);
  const std::vector<LastingChange> changes = find_lasting_changes(values, 1);
  ASSERT_EQ(changes.size(), 2);
  EXPECT_EQ(changes[0].first, 10);
  EXPECT_EQ(changes[1].first, 16);
  EXPECT_EQ(changes[1].after, 10);
  EXPECT_TRUE(find_lasting_changes(values, 11).empty());
}

class KeptBuilds : public ProfileTest {
 protected:
  static constexpr Nanos kNewYear = 1767225600s;  // 2026-01-01, in UTC.

  KeptBuilds() { recording_ = "state"; }

  void keep(BuildArchive& archive, Nanos start, const std::string& repository) {
    std::vector<FinishedBuild> builds;
    builds.push_back({{.id = make_build_id(start, repository),
                       .start_unix_ns = start.count(),
                       .wall = 10s,
                       .owner = {{"repository", repository}},
                       .exit_status = 0,
                       .cache_hits = 3,
                       .cache_misses = 1},
                      {{}, {}}});
    archive.add(builds, false);
  }

  std::string logged_;
  Log log_ = [this](std::string_view line) { logged_ += line; };
};

TEST_F(KeptBuilds, TheyAreListedNewestFirstAndChosenByTimeAndOwner) {
  BuildArchive archive(path("state"), log_);
  for (int hour = 0; hour < 72; hour += 6) {
    keep(archive, kNewYear + std::chrono::hours(hour), hour < 24 ? "team/a" : "team/b");
  }
  keep(archive, kNewYear, "team/a");
  EXPECT_EQ(report("builds").size(), 12);
  EXPECT_EQ(
      run("TZ=Asia/Tokyo $PP report state builds --limit 2 --format json | jq -r '.[].start_time'"),
      "2026-01-04T03:00:00.000+09:00\n2026-01-03T21:00:00.000+09:00\n");
  EXPECT_EQ(report("builds --owner 'repository=*/a'").size(), 4);
  EXPECT_EQ(report("builds --since 2026-01-02T00:00:05Z --until 2026-01-02T12:00:00Z").size(), 2);
  const std::vector<Row> trend = report("trend --by repository --every 12h");
  ASSERT_EQ(trend.size(), 6);
  EXPECT_EQ(trend[2].text("group"), "team/b");
  EXPECT_EQ(trend[2]["builds"], 2);
  EXPECT_EQ(trend[2]["cache_hit_percent"], 75);
  expect_error("$PP report state trend --by branch", 1, "no build has the label 'branch'");
  expect_error("$PP report state builds --owner repository", 2, "is not a label and a glob");
}

TEST_F(KeptBuilds, TheOldestGoWhenTheyAreTooOldOrTooMany) {
  BuildArchive archive(path("state"), log_);
  for (int hour = 0; hour < 96; hour += 3) {
    keep(archive, kNewYear + std::chrono::hours(hour), "a");
  }
  archive.prune({48h, UINT64_MAX}, kNewYear + 95h);
  EXPECT_EQ(report("builds").size(), 24);
  const size_t bytes = archive.bytes();
  EXPECT_EQ(run("find state -type f -printf '%s\\n' | awk '{ sum += $1 } END { print sum }'"),
            std::to_string(bytes) + "\n");
  archive.prune({48h, bytes / 4}, kNewYear + 95h);
  EXPECT_LE(archive.bytes(), bytes / 4);
  EXPECT_EQ(report("builds").size(), 4);
  EXPECT_EQ(run("ls state/builds/*/*.db | cut -c 25-35 | xargs"),
            "20260104-12 20260104-15 20260104-18 20260104-21\n");
}

TEST_F(KeptBuilds, ADamagedIndexCostsOnlyItsDay) {
  BuildArchive archive(path("state"), log_);
  keep(archive, kNewYear, "a");
  keep(archive, kNewYear + 24h, "a");
  write("state/builds/2026-01-02/index.sqlite", "not a database");
  const Outcome listed = attempt("$PP report state builds");
  EXPECT_EQ(listed.status, 0);
  EXPECT_THAT(listed.out, HasSubstr("20260101-"));
  EXPECT_THAT(listed.err, HasSubstr("a day's builds are left out"));
  keep(archive, kNewYear + 25h, "a");
  EXPECT_THAT(logged_, HasSubstr("was moved aside"));
  EXPECT_EQ(report("builds").size(), 2);
}

TEST_F(KeptBuilds, AConfigThatMisnamesAJobOrForgetsAUnitIsRefused) {
  write("a.toml", "[builds]\njob = 'job_id'");
  expect_error("$PP serve --check --config a.toml", 1, "define it in [owner.details]");
  write("a.toml", "[builds]\nkeep_for = '180'");
  expect_error("$PP serve --check --config a.toml", 1, "has no unit");
  write("a.toml", "[owner.variables]\na = 'A'\n[owner.details]\na = 'B'");
  expect_error("$PP serve --check --config a.toml", 1, "keep one of the two");
}

}  // namespace
}  // namespace phaseprof::test
