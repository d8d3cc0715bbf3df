// The tarball and the RPM, in minimal systems that have a compiler and none of our libraries.
#include <fmt/format.h>

#include "tests/support/profile.h"
#include "tests/support/subjects.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;

class Portable : public ProfileTest, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    run(fmt::format(
        R"script(cp -a $(bash -c '. $SRC/../../scripts/lib/common.sh; unpacked_root {} $(packages_of minimal)') system
           if ls system/usr/lib/*/ | grep -E '^lib(bpf|dw|Zydis|sqlite|absl|fmt|microhttpd)'; then exit 1; fi)script",
        GetParam()));
  }

  std::string inside(const std::string& script) const {
    write("system/script", "set -eu; cd /tmp; export PATH=/usr/local/bin:/usr/bin\n" + script);
    return run("env -u CACHE_DIRECTORY $SRC/../systems/in-root system bash /script");
  }
};

INSTANTIATE_TEST_SUITE_P(, Portable, testing::Values("bookworm", "trixie"),
                         [](const auto& each) { return std::string(each.param); });

TEST_P(Portable, TheTarballRecordsACompileWithPhasesAndCauses) {
  run("tar -C system/tmp -xf $(dirname $PP)/phaseprof-*.tar.xz; cd system/tmp; "
      "$SRC/causes/make_project");
  EXPECT_THAT(inside(R"(phaseprof-*/install; cd build
      phaseprof record -q -F 999 -o ../phaseprof.db -- g++ -std=c++17 -O2 -I../linked -c ../main.cpp
      phaseprof report ../phaseprof.db headers)"),
              HasSubstr("include/outer.h"));
  recording_ = "system/tmp/phaseprof.db";
  EXPECT_THAT(phase("parse").text("endings"), testing::AnyOf("returned=1", "tail_call=1"));
  EXPECT_GE(folded().share("*;_start;*;main;toplev::main;*", "cc1plus;phase:*"), 0.995);
  EXPECT_GE(subject_chains(path(recording_), false).count("*;template:forest::tree*"), 5);
  // An error is an exception, which needs our stand-in for what an old glibc lacks.
  expect_error("system/usr/local/bin/phaseprof report missing.db", 1, "missing.db");

  EXPECT_EQ(inside(R"(echo '# mine' >/etc/phaseprof/phaseprof.toml
      phaseprof-*/install >/dev/null; phaseprof-*/install --uninstall >/dev/null
      cat /etc/phaseprof/phaseprof.toml; find /usr/local -type f -o -name '*phaseprof*')"),
            "# mine\n");
}

TEST_P(Portable, TheRpmInstallsAndRuns) {
  run("rpm --root $PWD/system --install --nodeps $(dirname $PP)/phaseprof-*.rpm");
  inside("phaseprof record -q -- g++ -xc++ -c /dev/null; phaseprof serve --check");
  recording_ = "system/tmp/phaseprof.db";
  EXPECT_THAT(phase("parse").text("endings"), testing::AnyOf("returned=1", "tail_call=1"));
  EXPECT_EQ(
      run("rpm --root $PWD/system --erase phaseprof; find system/{usr,etc} -name '*phaseprof*'"),
      "");
}

using PortablePrograms = ShellTest;

TEST_F(PortablePrograms, NeedOnlyAnOldGlibc) {
  for (const std::string suffix : {"", "-arm64"}) {
    const std::string needs =
        fmt::format("rpm -q --requires -p $(dirname $PP){}/phaseprof-*.rpm | ", suffix);
    EXPECT_EQ(run(needs + R"(grep -o '^lib[^.]*' | sort -u)"), "libc\nlibm\n");
    EXPECT_EQ(run(needs + R"(grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)"), "GLIBC_2.34\n");
  }
}

}  // namespace
}  // namespace phaseprof::test
