// The tools that configure, build and test: autotools, CMake, Meson, cargo and go.
#include "tests/root/driver_test.h"

namespace phaseprof::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

using PeerStages = DriverTest;

TEST_F(PeerStages, AutotoolsHaveOneConfigureStepAndAStepForEachRule) {
  write("configure.ac",
        "AC_INIT([app], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nLT_INIT\n"
        "AC_CHECK_HEADERS([no_such_header.h])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n");
  write("Makefile.am",
        "lib_LTLIBRARIES = libone.la\nlibone_la_SOURCES = one.c\nbin_PROGRAMS = app\n"
        "app_SOURCES = main.c\napp_LDADD = libone.la\nTESTS = app\n");
  run("autoreconf -i; record -- sh -c './configure && make app app.log'");
  EXPECT_THAT(read("config.log"), HasSubstr("no_such_header.h: No such file"));
  EXPECT_THAT(names(),
              ElementsAre("configure", "main.o", "one.lo", "libone.la", "app", "app (test)"));
  EXPECT_THAT(column("stage"),
              ElementsAre("configure", "build", "build", "build", "build", "test"));
  EXPECT_THAT(column("kind"), ElementsAre("other", "compile", "compile", "link", "link", "other"));
  EXPECT_EQ(summary()["failed_steps"], 0);
  EXPECT_THAT(screen(), Not(HasSubstr("Failed")));
  EXPECT_GT(report("processes --step configure --tool cc1").size(), 10);
}

TEST_F(PeerStages, CmakesConfigureIsOneStepAndCtestsStepsHaveTheTestsNames) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.19)
      project(app C)
      include(CheckIncludeFile)
      check_include_file(no_such_header.h HAS_IT)
      add_executable(app main.c one.c)
      enable_testing()
      add_test(NAME runs COMMAND app)
      add_subdirectory(more))");
  run(R"script(mkdir more; printf '#!/bin/sh\ngcc --version\n' >more/runner; chmod +x more/runner
      cat >more/CMakeLists.txt <<'END'
add_test(NAME "parses (fast)" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/runner "--case=a \"b\"")
add_test(NAME prints COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/runner --case=2)
add_test(NAME echoes COMMAND sh -c "echo one && echo two")
END
      record -- sh -c 'cmake -S . -B out -G Ninja && cmake --build out -j1 && ctest --test-dir out')script");
  EXPECT_THAT(names(),
              ElementsAre("configure", "CMakeFiles/app.dir/main.c.o", "CMakeFiles/app.dir/one.c.o",
                          "app", "runs", "parses (fast)", "prints", "echoes"));
  EXPECT_THAT(column("stage"),
              ElementsAre("configure", "build", "build", "build", "test", "test", "test", "test"));
  EXPECT_EQ(summary()["failed_steps"], 0);
  EXPECT_EQ(drivers("tool"), "ninja\nctest\n");
  run("cd out; record -o ../phaseprof.db -- ctest -j7");
  EXPECT_EQ(summary()["slots"], 7);
  run("cd out; CTEST_PARALLEL_LEVEL=3 record -o ../phaseprof.db -- ctest");
  EXPECT_EQ(summary()["slots"], 3);
}

TEST_F(PeerStages, AConfigureThatFailsIsAFailedStep) {
  write("CMakeLists.txt", "project(app NONE)\nmessage(FATAL_ERROR no)\n");
  EXPECT_EQ(attempt("record -- cmake -B out").status, 1);
  EXPECT_THAT(names(), ElementsAre("configure"));
  EXPECT_EQ(summary()["failed_steps"], 1);
}

TEST_F(PeerStages, MesonConfiguresBuildsAndNamesItsTests) {
  write("meson.build",
        "project('app', 'c')\napp = executable('app', 'main.c', 'one.c')\n"
        "test('plain', app)\ntest('with a flag', app, args: ['-v'])\n");
  run("CC=gcc record -- sh -c 'meson setup out && meson compile -C out && meson test -C out'");
  EXPECT_THAT(names(), UnorderedElementsAre("configure", "app.p/main.c.o", "app.p/one.c.o", "app",
                                            "plain", "with a flag"));
  EXPECT_THAT(column("stage"), ElementsAre("configure", "build", "build", "build", "test", "test"));
}

class PeerCargo : public DriverTest {
 protected:
  // Runs a script in which `crate NAME [DEPENDENCY]` makes a library.
  std::string with_cargo(const std::string& script) const {
    return run(R"(export CARGO_HOME=$PWD/.home PATH=/usr/bin:$PATH; unset CARGO_BUILD_JOBS
        crate() {
          mkdir -p $1/src; echo 'pub fn f() {}' >$1/src/lib.rs
          printf '[package]\nname = "%s"\nversion = "0.1.0"\n[dependencies]\n' $1 >$1/Cargo.toml
          [ $# = 1 ] || echo "$2 = { path = \"../$2\" }" >>$1/Cargo.toml
        }
        )" + script);
  }
};

TEST_F(PeerCargo, EachBuildScriptBinaryAndTestIsNamedAfterItsPackage) {
  with_cargo(R"(crate the-base; crate app the-base; cd app
      echo 'fn main() {}' | tee build.rs ../the-base/build.rs >src/main.rs
      record -o ../phaseprof.db -- sh -c 'cargo build --offline && cargo test --offline --lib')");
  EXPECT_THAT(names(),
              UnorderedElementsAre("the-base build script", "the-base build script (run)",
                                   "the_base", "app build script", "app build script (run)", "app",
                                   "app (bin)", "app tests", "app tests (run)"));
  EXPECT_EQ(step("app tests (run)").text("stage"), "test");
}

TEST_F(PeerCargo, SlotsComeFromTheFlagThenTheVariableThenTheConfigFile) {
  with_cargo(R"(crate app; mkdir .cargo; printf '[build]\njobs = 11\n' >.cargo/config.toml)");
  for (const auto& [command, slots] : std::initializer_list<std::pair<std::string, int>>{
           {"cargo check", 11},
           {"CARGO_BUILD_JOBS=37 cargo check", 37},
           {"CARGO_BUILD_JOBS=37 cargo check -j5", 5}}) {
    with_cargo("cd app; rm -rf target; record -o ../phaseprof.db -- env " + command + " --offline");
    EXPECT_EQ(summary()["slots"], slots) << command;
  }
}

TEST_F(PeerStages, GosProgramsHaveDifferentNamesAndItsSlotsComeFromGoflags) {
  run(R"(rm *.c; mkdir -p cmd/a cmd/b bin; printf 'module example/app\ngo 1.19\n' >go.mod
      printf 'package main\nfunc main() {}\n' | tee cmd/a/a.go >cmd/b/b.go
      GOFLAGS="$GOFLAGS -p=3" record -- go build -o bin/ ./...)");
  EXPECT_THAT(names(), testing::IsSupersetOf({"main (in cmd/a)", "main (in cmd/b)",
                                              "link main (in cmd/a)", "link main (in cmd/b)"}));
  EXPECT_EQ(summary()["slots"], 3);
}

}  // namespace
}  // namespace phaseprof::test
