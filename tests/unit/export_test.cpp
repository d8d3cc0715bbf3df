// Each format, read by its real consumer.
#include <protozero/pbf_reader.hpp>

#include "analysis/recording/loading.h"
#include "exporters/pprof/pprof.h"
#include "tests/support/example.h"

namespace phaseprof::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using Exports = ExampleTest;

TEST_F(Exports, FoldedStacksAreSortedMergedAndSafeToSplit) {
  EXPECT_EQ(run("$PP export phaseprof.db --format folded -o out; sort -c out; cat out"),
            "=cmd:\"<script>alert(1)</script>&,??_12;phase:=cmd:\"<script>alert(1)</"
            "script>&,??_12;[truncated];"
            "=cmd:\"<script>alert(1)</script>&,??_12 100\n"
            "cc1plus;[exit];read_[k] 100\n"
            "cc1plus;phase:parse;main;Parser::parse;next_[i];Parser::parse;next_[i] 225\n"
            "cc1plus;phase:parse;main;Parser;read_[k] 50\n"
            "cc1plus;phase:parse;phase:lex "
            "all-2;main;Parser::parse;next_[i];Parser::parse;next_[i] 25\n");
}

TEST_F(Exports, GosPprofOpensTheProfileAndSplitsItByPhase) {
  run("$PP export phaseprof.db --format pprof -o out.pb.gz");
  const std::string top = run("go tool pprof -top -lines out.pb.gz");
  EXPECT_THAT(top, HasSubstr("Type: cpu"));
  EXPECT_THAT(top, ContainsRegex("2500ms +50.00% .* next lex.c:42 \\(inline\\)"));
  EXPECT_THAT(run("go tool pprof -top -sample_index samples -tagfocus 'phase=^parse$' out.pb.gz"),
              HasSubstr("accounting for 275, 55.00% of 500 total"));
}

// Go's pprof renumbers mappings as it reads them, so this reads the bytes.
TEST_F(Exports, PprofMappingsAreNumberedInOrderAsParcaRequires) {
  Rows rows = example_rows();
  for (FrameRow& frame : rows.frames) {
    frame.file_id = FileId{3 - raw(frame.file_id)};
  }
  write_recording(path("phaseprof.db"), rows);
  const std::string bytes =
      run("$PP export phaseprof.db --format pprof -o out.pb.gz; zcat out.pb.gz");
  std::vector<uint64_t> ids;
  for (protozero::pbf_reader profile(bytes); profile.next(3);) {
    protozero::pbf_reader mapping = profile.get_message();
    ASSERT_TRUE(mapping.next(1));
    ids.push_back(mapping.get_uint64());
  }
  EXPECT_THAT(ids, testing::ElementsAre(1, 2));
}

// Adds stacks that all differ. A quarter of them are under `Parser`, and the rest under `read`.
Rows with_unique_stacks(uint32_t count, size_t depth) {
  Rows rows = example_rows();
  rows.samples.clear();
  for (uint32_t each = 0; each < count; ++each) {
    StackRow stack{StackId{each + 5}, StackOutcome::kWhole, {FrameId{each % 4 == 0 ? 2U : 5U}}};
    for (size_t bit = 0; bit < depth; ++bit) {
      stack.frames.push_back(FrameId{(each >> bit % 32 & 1) != 0 ? 1U : 6U});
    }
    rows.samples.push_back({Nanos(each), ExecId{1}, 100, 0, stack.id});
    rows.stacks.push_back(std::move(stack));
  }
  return rows;
}

TEST_F(Exports, AScrapedProfileFitsPyroscopesLimitsAndKeepsItsProportions) {
  for (const auto& [count, depth] : {std::pair(40'000, 16), std::pair(6'000, 800)}) {
    write_recording(path("phaseprof.db"), with_unique_stacks(count, depth));
    const Recording recording = load_recording(path("phaseprof.db"));
    write("out.pb.gz", pprof_bytes(Selection(recording)));
    const std::string bytes = run("zcat out.pb.gz");
    int samples = 0;
    for (protozero::pbf_reader profile(bytes); profile.next(2); profile.skip()) {
      ++samples;
    }
    EXPECT_LE(bytes.size(), 4 << 20);
    EXPECT_LE(samples, 16'000);
    EXPECT_GE(samples, count / 4);
    const std::string top =
        run("go tool pprof -top -sample_index samples -focus '^Parser$' out.pb.gz");
    EXPECT_THAT(top, ContainsRegex(", 2(4.9|5.0)[0-9]% of " + std::to_string(count) + " total"));
  }
}

TEST_F(Exports, TheFlameGraphZoomsAndSearchesInABrowserAndNamesStayText) {
  write("steps", R"(<script><![CDATA[
      const named = (name) => frames.find((frame) => frame.name === name).group;
      const width_of = (name) => Math.round(named(name).querySelector("rect").getAttribute("width"));
      const seen = [width_of("Parser")];
      named("Parser").dispatchEvent(new MouseEvent("click"));
      seen.push(width_of("Parser"), getComputedStyle(named("[exit]")).display);
      document.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
      window.prompt = () => "PARSER::";
      document.getElementById("search").dispatchEvent(new MouseEvent("click"));
      seen.push(width_of("Parser"), document.getElementById("search").textContent);
      seen.push(document.querySelectorAll("script").length);
      graph.setAttribute("seen", seen.join("|"));
    ]]></script></svg>)");
  EXPECT_THAT(run(R"($PP export phaseprof.db --format svg -o out.svg; xmllint --noout out.svg
                     head -n -1 out.svg | cat - steps >driven.svg
                     HOME=$PWD chromium --headless --no-sandbox --disable-background-networking --dump-dom file://$PWD/driven.svg)"),
              HasSubstr(R"(seen="120|1200|none|120|50.0% match|2")"));
}

TEST_F(Exports, NeverReplaceTheRecordingAndReportAFullDisk) {
  expect_error("$PP export phaseprof.db --format svg -o ./phaseprof.db", 1,
               "is the recording itself");
  expect_error("$PP export phaseprof.db --format folded >/dev/full", 1, "No space left");
  EXPECT_EQ(summary()["samples"], 500);
}

}  // namespace
}  // namespace phaseprof::test
