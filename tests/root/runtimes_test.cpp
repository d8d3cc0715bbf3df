// The frames of Python and Java, against each runtime's own account of its stacks.
#include <fmt/format.h>

#include "analysis/recording/loading.h"
#include "base/text.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;

// The parameter is a package of conda-forge's, or else "" for Debian's own.
class RuntimeTest : public ProfileTest, public testing::WithParamInterface<const char*> {
 protected:
  std::string run_with_runtime(const std::string& script) const {
    const std::string folder =
        *GetParam() == 0 ? "echo /usr" : fmt::format("conda_package {}", GetParam());
    return run(fmt::format("PATH=$(bash -c '. $SRC/../../scripts/lib/common.sh; {}')/bin:$PATH\n{}",
                           folder, script));
  }

  // The samples of each chain of a language's frames. A frame is NAME:LINE, or NAME without a line.
  std::map<std::string, int> chains_of(std::string_view language) const {
    const Recording recording = load_recording(path(recording_), {.sample_rows = true});
    const Rows& rows = recording.rows();
    std::map<NameId, std::string> names;
    for (const NameRow& name : rows.names) {
      names[name.id] = name.text;
    }
    std::map<FrameId, std::string> labels;
    for (const SymbolRow& symbol : rows.symbols) {
      labels[symbol.frame_id] =
          names.at(symbol.function) + (symbol.line ? fmt::format(":{}", *symbol.line) : "");
    }
    const auto file = std::ranges::find(rows.files, language, &FileRow::path);
    for (const FrameRow& frame : rows.frames) {
      if (file == rows.files.end() || frame.file_id != file->id) {
        labels.erase(frame.id);
      }
    }
    std::map<std::string, int> chains;
    for (const SampleRow& sample : rows.samples) {
      std::string chain;
      for (const FrameId frame : recording.stack(sample.stack_id).frames) {
        chain += labels.contains(frame) ? (chain.empty() ? "" : ";") + labels[frame] : "";
      }
      ++chains[chain];
    }
    return chains;
  }

  void expect_nearly_all_whole() const {
    const Folded stacks = folded();
    const int64_t cut = stacks.count("*;[truncated]*") + stacks.count("*;[no *");
    EXPECT_LE(cut, stacks.count("*") / 100) << stacks.excerpt("*;[no *");
  }
};

std::string runtime_name(const testing::TestParamInfo<const char*>& each) {
  std::string name = *each.param == 0 ? "debian" : each.param;
  std::erase_if(name, [](char letter) { return std::isalnum(letter) == 0; });
  return name;
}

using PeerPython = RuntimeTest;
INSTANTIATE_TEST_SUITE_P(Peer, PeerPython, testing::Values("", "python=3.12", "python=3.13"),
                         runtime_name);

TEST_P(PeerPython, TheLayoutIsThatOfItsOwnHeaders) {
  EXPECT_THAT(run("cat $SRC/../../userspace/sandboxed/runtimes/python_layouts.inc"),
              HasSubstr(run_with_runtime("$SRC/../../scripts/python-layout python3 | grep .")));
}

TEST_P(PeerPython, FramesAndLinesAreThoseOfItsTracebackInOrderAmongTheNativeOnes) {
  const std::string printed =
      run_with_runtime("PYTHONUTF8=1 record -F 999 --no-causes -- python3 $SRC/runtimes/places.py");
  std::map<std::string, int> chains = chains_of("[python]");
  const std::vector<std::string_view> expected = split(printed, '\n');
  EXPECT_EQ(expected.size(), 5);
  for (const std::string_view chain : expected) {
    EXPECT_GE(chains[std::string(chain)], 20) << chain << "\n" << folded().excerpt("*stay*");
    chains.erase(std::string(chain));
  }
  for (const auto& [chain, samples] : chains) {
    EXPECT_FALSE(samples > 2 && matches_glob("*stay (places.py):*", chain) &&
                 chain.rfind(';') < chain.rfind("stay ("))
        << chain;
  }
  expect_all("*;produce (places.py);stay (places.py);*",
             "*;_PyEval_EvalFrameDefault*;<module> (places.py);*;_PyEval_EvalFrameDefault*;"
             "produce (places.py);stay (places.py);*");
  expect_nearly_all_whole();
}

using PeerJava = RuntimeTest;
INSTANTIATE_TEST_SUITE_P(Peer, PeerJava, testing::Values("", "openjdk=21"), runtime_name);

TEST_P(PeerJava, InterpretedAndCompiledFramesAreThoseOfJstack) {
  run_with_runtime("javac -d . $SRC/runtimes/Places.java; mkfifo input");
  for (const char* mode : {"-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation -Xbatch"}) {
    SCOPED_TRACE(mode);
    const std::string chain = run_with_runtime(fmt::format(R"script(rm -f log
        java {} Places <input >log & jvm=$!; exec 3>input; wait_until grep -q ready log
        record -F 499 -p $jvm -d 1s
        ask() {{ jstack $jvm | sed -n '/^"placed"/,/^$/s/.*at \([^(]*\)(.*/\1/p' | tac | paste -sd ';' | grep 'spin$'; }}
        wait_until ask | tr -d '\n'; exec 3>&-; wait $jvm)script",
                                                           mode));
    EXPECT_THAT(chain, testing::EndsWith("Places.apply;Places.outer;Places.inner;Places.spin"));
    const int agreeing = chains_of("[java]")[chain];
    EXPECT_GE(agreeing, 50) << chain << "\n" << folded().excerpt();
    EXPECT_GE(agreeing, folded().count("*Places.run*") * 95 / 100) << folded().excerpt();
    expect_all("*Places.spin*",
               "*;start_thread;*;Places.run;*callStackWalk;*JVM_CallStackWalk*;Places.apply;*");
  }
}

TEST_P(PeerJava, JavacsStacksAreWhole) {
  run_with_runtime(R"(for number in {1..300}; do
        sed "s/Places/Places$number/g" $SRC/runtimes/Places.java >Places$number.java
      done
      record -F 999 -- javac Places*.java)");
  expect_nearly_all_whole();
  EXPECT_GE(folded().count("*;JavaMain;*;com.sun.tools.javac.Main.main;*.Attr.attribClass;*"), 20);
}

using PeerRuntimes = ProfileTest;

TEST_F(PeerRuntimes, AnUnknownVersionKeepsItsNativeFramesAndGetsOneWarning) {
  // Py_Version is 0x030b02f0 in Python 3.11.2.
  write("patch.py", R"(import sys
own = sys.hexversion.to_bytes(8, "little")
data = open(sys.executable, "rb").read()
open("python9", "wb").write(data.replace(own, own[:2] + b"\x63" + own[3:])))");
  const Outcome outcome = attempt(R"script(/usr/bin/python3 patch.py; chmod +x python9
      record -F 499 -- sh -c 'for each in 1 2; do ./python9 -c "sum(range(30_000_000))"; done' 2>&1 |
        grep -c 'python9 have no Python frames: it is CPython 3.99')script");
  EXPECT_EQ(outcome.out, "1\n");
  EXPECT_GE(folded().count("python9;*;_PyEval_EvalFrameDefault*"), 20);
  EXPECT_EQ(folded().count("*<module>*"), 0);
  EXPECT_THAT(
      run("mkdir bin; cp python9 bin/python3; PATH=$PWD/bin:/usr/bin $PP doctor"),
      testing::AllOf(HasSubstr("bin/python3 has only native frames: it is CPython 3.99"),
                     HasSubstr("/lib/server/libjvm.so"), testing::ContainsRegex("ok +waiting"),
                     testing::ContainsRegex("causes +/.*/cc1plus\n")));
}

}  // namespace
}  // namespace phaseprof::test
