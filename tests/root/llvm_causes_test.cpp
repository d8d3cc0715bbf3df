// The subjects of clang's samples, and of LLVM's under rustc and in link-time optimization.
#include <fmt/format.h>

#include "tests/support/profile.h"
#include "tests/support/subjects.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;

// Almost all the work of compiling this is for one function, which calls two small ones.
constexpr const char* kLongFunction = R"(
  #define TEN(x) x x x x x x x x x x
  namespace shop {
  __attribute__((noinline)) int small_a(int* x) { return ++*x; }
  __attribute__((noinline)) int small_b(int* x) { return --*x; }
  struct Till { int operator()(int* x); };
  int Till::operator()(int* x) {
    TEN(TEN(TEN(if (x[*x & 7] > __COUNTER__) { x[1] += small_a(x); } else { x[2] ^= small_b(x); })))
    return *x;
  }
  }
  int main(int count, char**) { return shop::Till()(&count); })";

class LlvmCauses : public ProfileTest {
 protected:
  // Runs a script in which `clang++` and `ld.lld` are of that version, and $version is its number.
  std::string run_with(const std::string& version, const std::string& script) const {
    return run(fmt::format(R"(version={}
        [ $version = 14 ] || version=$(bash -c '. $SRC/../../scripts/lib/common.sh; echo $newest_clang')
        PATH=$(bash -c ". $SRC/../../scripts/lib/common.sh; debian_clang $version"):$PATH
        export LD_LIBRARY_PATH=${{PATH%%:*}}/../lib  # Debian's clang 14 has no run path.
        {})",
                           version, script));
  }

  Folded chains(bool details = false) const { return subject_chains(path(recording_), details); }

  void expect_long_function(const std::string& tool) const {
    const Folded all = chains();
    const std::string function = tool + ";function:shop::Till::operator()";
    EXPECT_GT(all.count(function + ";pass:InstCombinePass"), 0) << all.excerpt(tool + ";*");
    EXPECT_GT(all.count(function + ";pass:X86 DAG->DAG Instruction Selection"), 0);
    EXPECT_GT(all.share(function + "*", tool + ";function:*"), 0.95) << all.excerpt(tool + ";*");
    EXPECT_GT(all.share(function + "*", tool + "*pass:InstCombinePass"), 0.9);
  }
};

class PeerClangCauses : public LlvmCauses, public testing::WithParamInterface<std::string> {
 protected:
  std::string run_clang(const std::string& script) const { return run_with(GetParam(), script); }
};

TEST_P(PeerClangCauses, TheLayoutIsThatOfTheHeaders) {
  const std::string row = run_clang("$SRC/../../scripts/llvm-layout $version");
  EXPECT_THAT(row, HasSubstr(".preprocessor_lexer"));
  EXPECT_THAT(run("cat $SRC/../../userspace/sandboxed/compilers/llvm/releases.inc"),
              HasSubstr(row));
}

TEST_P(PeerClangCauses, HeadersAndTemplatesAreThoseOfTimeTrace) {
  run_clang("$SRC/../causes/clang_time_trace.py --phaseprof $PP --runs 3 $SRC/json_regex.cpp >&2");
}

TEST_P(PeerClangCauses, AChainHasRealPathsLinesAndQualifiedNames) {
  write("main.cpp", "// One.\n#include \"link/outer.h\"\n");
  run("mkdir real; ln -s real link");
  write("real/outer.h", "// One.\n// Two.\n#include \"../real/inner.h\"\n");
  write("real/inner.h", R"(
      namespace outer { inline namespace v1 { namespace {
      template <int Depth, int Id> struct Tree {
        static const int size = Tree<Depth - 1, 2 * Id>::size + Tree<Depth - 1, 2 * Id + 1>::size;
      };
      template <int Id> struct Tree<0, Id> { static const int size = 1; };
      template <int Depth> auto count() { return Tree<Depth, 1>::size; }
      }}}
      int size = outer::count<12>();)");
  run_clang("record -F 999 -- clang++ -std=c++17 -c main.cpp");
  const std::string files =
      fmt::format("clang;file:{0}/main.cpp;file:{0}/real/outer.h:2;file:{0}/real/inner.h:3",
                  run("pwd -P | tr -d '\\n'"));
  const Folded all = chains(true);
  EXPECT_GT(all.count("*template:*"), 30) << all.excerpt();
  EXPECT_GT(
      all.share(files + ";template:outer::(anonymous namespace)::count(function,/*/real/inner.h,)"
                        ";template:outer::(anonymous namespace)::Tree(class,/*/real/inner.h,)*",
                "*template:*"),
      0.95)
      << all.excerpt();
}

TEST_P(PeerClangCauses, APrecompiledHeaderIsNotParsedButItsTemplatesAreInstantiated) {
  write("all.h", "#include <regex>\n");
  write("main.cpp", "#include <regex>\nstd::regex pattern(\"a*\");\n");
  run_clang(R"(clang++ -x c++-header all.h -o all.pch
      record -F 999 -- clang++ -include-pch all.pch -c main.cpp)");
  const Folded all = chains();
  EXPECT_GT(all.count("*template:std::basic_regex::basic_regex*"), 20) << all.excerpt();
  EXPECT_LT(all.share("*file:/usr/*"), 0.01) << all.excerpt("*file:/usr/*");
  EXPECT_LT(all.share("*none:unreadable"), 0.01);
}

TEST_P(PeerClangCauses, FunctionsAndPassesAreNamedAndTheOutputIsUnchanged) {
  write("long.cpp", kLongFunction);
  run_clang(R"(clang++ -O2 -c long.cpp -o alone.o
      record -F 999 -- clang++ -O2 -c long.cpp; cmp alone.o long.o)");
  expect_long_function("clang");
  const Folded all = chains();
  EXPECT_GT(all.count("clang;function:shop::Till::operator();pass:emit IR"), 0);
  EXPECT_LT(all.share("clang"), 0.01) << "a sample has a subject or a reason";
  EXPECT_LT(all.share("*none:unreadable"), 0.01);
  EXPECT_TRUE(summary().is_null("warnings"));
}

TEST_P(PeerClangCauses, LldNamesThemInLinkTimeOptimization) {
  write("long.cpp", kLongFunction);
  run_clang(R"(clang++ -O2 -flto=thin -Xclang -disable-llvm-passes -c long.cpp
      record -F 999 -- clang++ -O2 -flto=thin -fuse-ld=lld -rdynamic long.o)");
  expect_long_function("lld");
  EXPECT_EQ(chains().count("lld;none:*"), 0) << "a linker needs no reason for not compiling";
}

INSTANTIATE_TEST_SUITE_P(, PeerClangCauses, testing::Values("14", "newest"),
                         [](const auto& version) { return version.param; });

using PeerLlvmCauses = LlvmCauses;

TEST_F(PeerLlvmCauses, ADeepChainKeepsTwentyTemplatesAtEachEnd) {
  run_with(
      "14",
      R"({ echo 'template <int N, int M> struct wide { char a[sizeof(wide<N - 1, 2 * M>) + sizeof(wide<N - 1, 2 * M + 1>)]; };'
      echo 'template <int M> struct wide<0, M> { char a; }; template <int M> struct t60 : wide<13, M> {};'
      for n in $(seq 59 -1 1); do echo "template <int M> struct t$n : t$((n + 1))<M> {};"; done
      echo 't1<1> value;'; } >deep.cpp; record -F 999 --preset clang -- clang++ -fsyntax-only deep.cpp)");
  const Folded all = chains();
  EXPECT_GT(all.count("*;template:t1;*;template:t20;template:t5?;*template:wide"), 0)
      << all.excerpt();
  EXPECT_EQ(all.count("*;template:t30;*template:wide"), 0);
}

TEST_F(PeerLlvmCauses, TheGoldPluginNamesFunctionsAndPasses) {
  write("long.cpp", kLongFunction);
  run_with("14", R"(clang++ -O2 -flto -Xclang -disable-llvm-passes -c long.cpp
      record -F 999 -- clang++ -O2 -flto -fuse-ld=gold -rdynamic long.o)");
  expect_long_function("*gold");
}

TEST_F(PeerLlvmCauses, RustcNamesFunctionsAndPasses) {
  write("long.rs", R"(
      macro_rules! eight { ($x:expr) => {{ $x; $x; $x; $x; $x; $x; $x; $x }} }
      pub fn long(x: &mut [u32; 8], f: fn(u32) -> u32) {
          eight!(eight!(eight!(if x[x[0] as usize & 7] > 3 { x[1] = f(x[2]) } else { x[2] ^= f(x[1]) })));
      })");
  for (const char* setting :
       {"PATH=/usr/bin", R"(new=$(bash -c '. $SRC/../../scripts/lib/common.sh; debian_new_rustc')
            PATH=$new/usr/bin:$PATH LD_LIBRARY_PATH=$new/usr/lib:$new/usr/lib/x86_64-linux-gnu)"}) {
    run(std::string(setting) + " record -F 999 -- rustc -O --crate-type lib long.rs");
    const Folded all = chains();
    EXPECT_GT(all.count("rustc;function:long::long;pass:InstCombinePass"), 0) << all.excerpt();
    EXPECT_GT(all.count("rustc;function:long::long;pass:X86 DAG->DAG Instruction Selection"), 0);
    EXPECT_GT(all.count("rustc;none:outside LLVM"), 0);
    EXPECT_LT(all.share("rustc"), 0.01) << "a sample has a subject or a reason";
  }
}

TEST_F(PeerLlvmCauses, APatchedClangIsUnknownWithOneWarning) {
  write("main.cpp", "#include <vector>\n");
  run_with("14", R"(mkdir patched
      sed 's/instantiating class definition/instantiating CLASS definition/' \
        ${PATH%%:*}/../lib/libclang-cpp.so.14 >patched/libclang-cpp.so.14
      LD_LIBRARY_PATH=$PWD/patched:$LD_LIBRARY_PATH record -F 999 -- clang++ -c main.cpp main.cpp)");
  const Folded all = chains();
  EXPECT_GT(all.count("clang;none:unknown compiler"), 20) << all.excerpt();
  EXPECT_EQ(all.count("clang;*"), all.count("clang;none:*"));
  EXPECT_EQ(run("sqlite3 phaseprof.db 'SELECT * FROM warnings' | grep -c 'release of clang 14'"),
            "1\n");
}

}  // namespace
}  // namespace phaseprof::test
