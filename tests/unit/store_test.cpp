#include <random>

#include "analysis/recording/loading.h"
#include "analysis/totals/summary.h"
#include "base/error.h"
#include "tests/support/example.h"

namespace phaseprof::test {
namespace {

using Recordings = ExampleTest;

constexpr const char* kEndlessView =
    "DROP TABLE facts; CREATE VIEW facts AS WITH RECURSIVE r(a, b) AS (SELECT 1, 1 UNION ALL "
    "SELECT a, b FROM r) SELECT * FROM r";

TEST_F(Recordings, AreSoundSqliteWithAFormatVersion) {
  EXPECT_EQ(
      run(R"(sqlite3 phaseprof.db 'PRAGMA integrity_check; PRAGMA foreign_key_check; PRAGMA user_version;
      SELECT count(*), max(time_ns) FROM samples JOIN execs ON execs.id = exec_id WHERE tool = "cc1plus";
      SELECT outcome, hex(frames) FROM stacks WHERE id = 2')"),
      "ok\n1\n400|3990000000\nwhole|010205\n");
}

TEST_F(Recordings, OpenFromAReadOnlyPlaceAndWithFurtherTablesAndColumns) {
  run("sqlite3 phaseprof.db 'CREATE TABLE notes (text); ALTER TABLE execs ADD COLUMN note; PRAGMA "
      "journal_mode = WAL'; chmod 444 phaseprof.db");
  EXPECT_EQ(summary()["samples"], 500);
}

TEST_F(Recordings, ReadWhatTheyLackAsNotMeasuredAndFindColumnsByName) {
  run(R"(sqlite3 phaseprof.db 'DROP TABLE busy; DROP TABLE lines; ALTER TABLE phases DROP COLUMN runqueue_ns;
      CREATE TABLE turned AS SELECT 7 AS new, text, id FROM names; DROP TABLE names;
      ALTER TABLE turned RENAME TO names')");
  EXPECT_TRUE(phase("parse").is_null("runqueue_seconds"));
  EXPECT_EQ(phase("parse")["page_faults"], 20);
  EXPECT_EQ(report("functions").at(0).text("function"), "next");
  const Recording recording = load_recording(path("phaseprof.db"));
  EXPECT_FALSE(recording.has_measured(BusyRow::kTable));
  EXPECT_TRUE(recording.has_measured(CallRow::kTable));
}

TEST_F(Recordings, AFileThatIsNoneIsRefused) {
  expect_error("$PP report missing.db", 1, "No such file");
  expect_error("$PP report .", 1, "has no finished window");
  for (const std::string make : {"touch other", "echo 'a;b 1' >other",
                                 "sqlite3 other 'CREATE TABLE t (a)'", "mkfifo other"}) {
    expect_error("rm -f other; " + make + "; $PP report other", 1,
                 "'other' is not a phaseprof recording");
  }
}

TEST_F(Recordings, ANewerFormatAsksForAnUpgrade) {
  expect_error("sqlite3 phaseprof.db 'PRAGMA user_version = 99'; $PP report phaseprof.db", 1,
               "upgrade phaseprof");
}

TEST_F(Recordings, DamageIsCalledDamage) {
  for (const std::string sql :
       {"DELETE FROM frames", "DROP TABLE phases", "ALTER TABLE execs DROP COLUMN tool",
        "UPDATE phases SET parent_id = id", "UPDATE stacks SET frames = x'80'",
        "UPDATE execs SET cpu_ns = 'much'", kEndlessView}) {
    expect_error("cp phaseprof.db copy; sqlite3 copy \"" + sql + "\"; $PP report copy", 1,
                 "is damaged");
  }
  expect_error("head -c 40000 phaseprof.db >copy; $PP report copy", 1, "is damaged");
}

TEST_F(Recordings, RandomDamageGivesAnAnswerOrAnError) {
  const std::string whole = read("phaseprof.db");
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test must repeat.
  int refused = 0;
  for (int turn = 0; turn < 300; ++turn) {
    std::string bytes = whole;
    for (int changes = 0; changes < 3;) {
      char& byte = bytes[random() % bytes.size()];
      changes += byte != 0 ? 1 : 0;
      byte = byte != 0 ? static_cast<char>(random()) : byte;
    }
    write("damaged", bytes);
    try {
      const Recording recording = load_recording(path("damaged"));
      EXPECT_LE(summarize(Selection(recording)).samples, 500);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, 300);
}

}  // namespace
}  // namespace phaseprof::test
