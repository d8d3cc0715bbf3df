// Each format, read by its real consumer.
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
