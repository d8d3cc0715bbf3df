// The files of real steps, and the edges that follow from them.
#include <fmt/format.h>

#include "analysis/recording/loading.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

// Runs commands one after the other as the recipes of a makefile, and knows each step by its
// position. So nothing but files can make an edge, and the tests do not depend on steps' names.
class Graph : public ProfileTest {
 protected:
  void build(const std::vector<std::string>& recipes, const std::string& flags = "") {
    std::string makefile = "print = $$FIX/opens print\nread = $$FIX/opens map\nall:\n";
    for (const std::string& recipe : recipes) {
      makefile += "\t" + recipe + "\n";
    }
    write("Makefile", makefile);
    run("export FIX; record " + flags + " -- make >log");
    load();
    ASSERT_EQ(rows_.steps.size(), recipes.size());
  }

  void load() {
    rows_ = load_recording(path("phaseprof.db"), {.step_files = true}).rows();
    std::ranges::sort(rows_.steps, {}, &StepRow::start);
  }

  const StepRow& step(size_t position) const { return rows_.steps.at(position); }

  ptrdiff_t position_of(StepId id) const {
    return std::ranges::find(rows_.steps, id, &StepRow::id) - rows_.steps.begin();
  }

  // Relative to the test's folder, if it is in there.
  std::string text_of(PathId id) const {
    const std::string& text = std::ranges::find(rows_.paths, id, &PathRow::id)->path;
    return text.starts_with(path("")) ? text.substr(path("").size()) : text;
  }

  // Each reads "READER needs WRITER for FILE".
  std::vector<std::string> edges() const {
    std::vector<std::string> found;
    found.reserve(rows_.edges.size());
    for (const EdgeRow& edge : rows_.edges) {
      found.push_back(fmt::format("{} needs {} for {}", position_of(edge.step_id),
                                  position_of(edge.needs_id),
                                  edge.path_id ? text_of(*edge.path_id) : "?"));
    }
    return found;
  }

  std::vector<std::string> files(size_t position, std::vector<PathId> StepFilesRow::*list) const {
    const auto row = std::ranges::find(rows_.step_files, step(position).id, &StepFilesRow::step_id);
    std::vector<std::string> texts;
    for (const PathId id : *row.*list) {
      texts.push_back(text_of(id));
    }
    return texts;
  }

  std::vector<std::string> reads(size_t at) const { return files(at, &StepFilesRow::reads); }
  std::vector<std::string> writes(size_t at) const { return files(at, &StepFilesRow::writes); }

  Rows rows_;
};

using PeerGraph = Graph;

TEST_F(Graph, ACompileNeedsItsGeneratedHeaderAndRunningAProgramNeedsItsLink) {
  write("main.c", "#include \"made.h\"\nint main(void) { return 0; }\n");
  build({"$(print) >made.tmp && mv made.tmp made.h", "gcc -c main.c", "gcc main.o -o program",
         "./program", "$(print) >unrelated"});
  EXPECT_THAT(edges(), UnorderedElementsAre("1 needs 0 for made.h", "2 needs 1 for main.o",
                                            "3 needs 2 for program"));
  EXPECT_THAT(writes(0), ElementsAre("made.h"));
  EXPECT_THAT(writes(1), ElementsAre("main.o"));
  EXPECT_THAT(reads(1), testing::IsSupersetOf({"main.c", "made.h"}));
  EXPECT_THAT(reads(1), Not(Contains(testing::EndsWith(".s"))));
  EXPECT_THAT(writes(3), IsEmpty()) << "make's log is only inherited";
  EXPECT_EQ(step(1).files_read, reads(1).size());
  EXPECT_EQ(step(1).missed_reads, std::nullopt);
  expect_nothing_lost();
}

TEST_F(Graph, AFileIsFollowedThroughRenamesLinksAndSymbolicLinks) {
  run("mkdir old real; ln -s real alias; seq 3 >source");
  build({"$(print) >old/a", "mv old new; $(print)", "$(read) new/a",                //
         "ln new/a hard; $(print)", "$(read) hard", "$(read) new/a",                //
         "$(print) >alias/b.tmp; mv alias/b.tmp $$PWD/alias/b", "$(read) alias/b",  //
         "ln source copy; $(print)", "$(read) copy", "$$FIX/opens nameless c", "$(read) c"});
  EXPECT_THAT(edges(), UnorderedElementsAre(
                           "1 needs 0 for old/a", "2 needs 0 for new/a", "2 needs 1 for new/a",
                           "3 needs 0 for new/a", "3 needs 1 for new/a", "4 needs 0 for hard",
                           "4 needs 3 for hard", "5 needs 0 for new/a", "5 needs 1 for new/a",
                           "7 needs 6 for real/b", "9 needs 8 for copy", "11 needs 10 for c"));
  EXPECT_THAT(writes(6), ElementsAre("real/b"));
  EXPECT_THAT(writes(10), ElementsAre("c"));
}

TEST_F(Graph, RewritingAFileEndsItsHistoryAndAppendingDoesNot) {
  build({"$(print) >a", "$(print) >a", "$(print) >>a", "$$FIX/opens unchanged a", "$(read) a",
         // Most file systems give the new file the inode number of the deleted one.
         "rm a; $(print) >b", "$(read) b"});
  EXPECT_THAT(edges(), UnorderedElementsAre("3 needs 1 for a", "3 needs 2 for a", "4 needs 1 for a",
                                            "4 needs 2 for a", "6 needs 5 for b"));
}

TEST_F(Graph, RedirectionsThatAScriptOpensBelongToTheProgramsThatItStarts) {
  run("export FIX; record -- dash -c '$FIX/opens print >a; $FIX/opens print <a >b; $FIX/opens map "
      "b; $FIX/opens print' >log");
  load();
  EXPECT_THAT(edges(), UnorderedElementsAre("1 needs 0 for a", "2 needs 1 for b"));
  EXPECT_THAT(writes(3), IsEmpty());
}

TEST_F(Graph, AStepIsNamedByItsProductAndNotByTheNoteThatItsRecipeLeaves) {
  build({"$(print) >table.h; echo done >.table.h.cmd"});
  EXPECT_EQ(report("steps").at(0).text("name"), "table.h");
}

TEST_F(Graph, OnlyRegularFilesThatWereReallyOpenedAreListed) {
  run("mkdir folder; seq 1 >mapped; seq 1 >located");
  build(
      {"sort /proc/uptime /sys/kernel/fscaps /dev/null; ls folder; ! sort missing; "
       "$$FIX/opens path located; $$FIX/opens map mapped; $(print) >gone; rm gone"});
  EXPECT_THAT(reads(0), Contains("mapped"));
  EXPECT_THAT(
      reads(0),
      Not(Contains(testing::ContainsRegex("^(/proc|/sys|/dev|folder|missing|located|gone)"))));
  EXPECT_THAT(writes(0), IsEmpty());
}

TEST_F(Graph, AnInputIsReadyWhenItIsCompleteThoughItsStepRunsOn) {
  write("Makefile",
        "all: early late\n"
        "early:\n\tsleep 0.2; $$FIX/opens print >meta; echo >ready; read x <done; sleep 0.1\n"
        "signal:\n\t@read x <ready\n"
        "late: signal\n\t$$FIX/opens map meta; echo >done\n");
  run("export FIX; mkfifo ready done; record -- make -j2");
  load();
  ASSERT_EQ(rows_.edges.size(), 1);
  const EdgeRow& edge = rows_.edges.front();
  const StepRow& writer = step(position_of(edge.needs_id));
  const StepRow& reader = step(position_of(edge.step_id));
  EXPECT_GE(edge.ready, writer.start() + std::chrono::milliseconds(200));
  EXPECT_LE(edge.ready, reader.start());
  EXPECT_LT(reader.start(), writer.end);
}

TEST_F(Graph, AStepSaysWhyItsReadsMayBeIncomplete) {
  build({"$$FIX/opens io_uring open", "$$FIX/waits poll tcp", "$$FIX/opens io_uring polled",
         "$$FIX/opens io_uring nothing"});
  EXPECT_THAT(step(0).missed_reads.value_or(""), HasSubstr("io_uring"));
  EXPECT_THAT(step(1).missed_reads.value_or(""), HasSubstr("local server"));
  EXPECT_THAT(step(2).missed_reads.value_or(""), HasSubstr("io_uring"));
  EXPECT_EQ(step(3).missed_reads.value_or(""), "");
}

TEST_F(Graph, AFloodOfOpensIsReportedAndCostsNoProcessEvent) {
  // phaseprof is stopped, so that the ring overflows whatever the machine's speed. Long paths fill
  // it with few files.
  write("Makefile", "all:\n\t$$FIX/opens create $$deep 12000\n\t$$FIX/apple 1\n");
  run(R"script(export FIX deep=$(printf '%0250d/' 1 2 3 4 5 6 7 8 9 10 11 12); mkdir -p $deep; mkfifo go
      { read -r <go; exec make; } & target=$!
      start_recording -p $target; kill -STOP $recorder; echo >go; wait $target
      kill -CONT $recorder; wait $recorder)script");
  load();
  ASSERT_EQ(rows_.steps.size(), 2);
  EXPECT_THAT(step(0).missed_reads.value_or(""), HasSubstr("dropped"));
  EXPECT_EQ(step(1).wait_status, 0);
  EXPECT_GT(summary()["lost_events_by_reason.file_uses"], 0);
  EXPECT_EQ(summary()["lost_events"], summary()["lost_events_by_reason.file_uses"]);
}

TEST_F(Graph, ItCanBeTurnedOff) {
  build({"$(print) >a", "$(read) a"}, "--no-files --no-waits");
  EXPECT_THAT(edges(), IsEmpty());
  EXPECT_EQ(step(1).files_read, std::nullopt);
  EXPECT_THAT(step(1).wait_ns, testing::Each(std::nullopt));
}

TEST_F(PeerGraph, EdgesAndHeadersEqualNinjasOwn) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.20)
project(example C)
add_executable(generate generate.c)
add_custom_command(OUTPUT made.h COMMAND generate > made.h DEPENDS generate)
add_library(parts STATIC uses.c plain.c made.h)
target_include_directories(parts PRIVATE ${CMAKE_BINARY_DIR})
add_executable(program main.c)
target_link_libraries(program parts)
)");
  write("generate.c", "#include <stdio.h>\nint main(void) { puts(\"#define N 0\"); }\n");
  write("uses.c", "#include <stdlib.h>\n#include \"made.h\"\nint uses(void) { return N; }\n");
  write("plain.c", "#include <string.h>\nint plain;\n");
  write("main.c", "int uses(void);\nint main(void) { return uses(); }\n");
  const std::string outcome =
      run(R"(cmake -S . -B build -G Ninja >log; record -- ninja -C build >log
      python3 -B $SRC/../graph/compare_with_ninja.py phaseprof.db build)");
  EXPECT_THAT(outcome, testing::MatchesRegex("4 compiles, 7 equal edges, [0-9]+ equal headers\n"));
}

}  // namespace
}  // namespace phaseprof::test
