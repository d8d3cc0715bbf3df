// Advice, and the causes that `diff` names, on constructed recordings.
#include "model/keys.h"
#include "tests/unit/cause_report_test.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;

class CauseAdvice : public CauseReportTest {
 protected:
  std::vector<Row> advice(const std::string& kind) const {
    std::vector<Row> all = report("advice");
    std::erase_if(all, [&kind](const Row& row) { return row.text("kind") != kind; });
    return all;
  }
};

TEST_F(CauseAdvice, PrecompilesWhatStepsShareByTheNameThatTheProjectIncludes) {
  for (int number = 0; number < 10; ++number) {
    const SubjectRow source = add_app_step(number);
    add_samples(100, {source, file(kJson, 1), file("/usr/include/json/detail.hpp", 9)});
    add_samples(number == 0 ? 300 : 0, {source, file("/usr/include/c++/12/regex", 2)});
    add_samples(number == 0 ? 1 : 0, {source, file("/usr/include/rare.h", 4), file(kJson, 1)});
    add_samples(number == 0 ? 1 : 0,
                {source, file("/usr/include/rare.h", 4), file("/src/edited.h", 2)});
    add_samples(number < 6 ? 50 : 0, {source, file("/src/edited.h", 3)});
  }
  save();
  const Row best = report("advice").at(0);
  EXPECT_EQ(best.text("kind"), "precompile_header");
  EXPECT_EQ(best.text("subject"), kJson);
  EXPECT_FALSE(best.texts.contains("headers.1"));
  // Ten steps are spared 1 s each. Building takes 3 s, and each step loads the result in 0.1 s.
  // The one sample by way of rare.h adds a thousandth to each figure.
  EXPECT_NEAR(best["saves_cpu_seconds"], 6.006, 1e-6);
  EXPECT_THAT(best.text("how"),
              HasSubstr("target_precompile_headers(app PRIVATE <json/json.hpp>)"));
  EXPECT_EQ(report("steps --step '" + best.text("step_glob") + "'").size(), 10);
}

TEST_F(CauseAdvice, DoesNotExpectAPrecompiledHeaderToSpareDeferredInstantiations) {
  for (int number = 0; number < 10; ++number) {
    SubjectRow source = add_app_step(number);
    add_samples(100, {source, file(kJson, 1)});
    source.category = kDeferredFiles;
    add_samples(40, {source, file(kJson, 1), {.kind = SubjectKind::kTemplate, .name = "parse"}});
  }
  save();
  EXPECT_NEAR(advice("precompile_header").at(0)["saves_cpu_seconds"], 6, 1e-6);
  EXPECT_NEAR(report("headers").at(0)["instantiation_cpu_seconds"], 4, 1e-6);
}

// Linux's build defines KBUILD_MODNAME for each object, and gcc then refuses a precompiled header.
TEST_F(CauseAdvice, DoesNotPrecompileForStepsThatDefineDifferentMacros) {
  for (int number = 0; number < 10; ++number) {
    add_samples(100, {add_app_step(number), file(kJson, 1)});
    rows.steps.back().macros_hash = number;
  }
  save();
  EXPECT_TRUE(advice("precompile_header").empty());
}

TEST_F(CauseAdvice, IsSilentWhereStepsShareNoFlagsOrTheSavingIsWithinTheNoise) {
  for (int number = 0; number < 10; ++number) {
    add_step(fmt::format("CMakeFiles/t{}.dir/a.o", number), "/src/a.cpp");
    add_samples(100, {file("/src/a.cpp"), file(kJson, 1)});
  }
  save();
  EXPECT_THAT(run("$PP report phaseprof.db advice"), HasSubstr("There is no advice"));
  // This would save 0.7 s, but ten samples cannot show that.
  rows.counters[0].value *= 10;
  for (int number = 0; number < 10; ++number) {
    add_samples(1, {add_app_step(number), file(kJson, 1)});
  }
  save();
  EXPECT_TRUE(report("advice").empty());
}

TEST_F(CauseAdvice, TellsApartHeadersAndFunctionsThatHaveTheSameName) {
  for (int number = 0; number < 10; ++number) {
    add_step(fmt::format("CMakeFiles/t{}.dir/a.o", number), "/src/a.cpp");
    add_samples(50,
                {file("/src/a.cpp"), file("/src/linux/table.h", 1), file("/src/asm/table.h", 6)});
    add_samples(10, {function("run", number % 2 == 0 ? "/src/even.h" : "/src/odd.h")});
  }
  save();
  const std::string screen = run("$PP report phaseprof.db");
  EXPECT_THAT(screen, HasSubstr("move the #include of asm/table.h out of linux/table.h"));
  EXPECT_THAT(screen, HasSubstr("compiling run of even.h"));
  EXPECT_THAT(screen, HasSubstr("compiling run of odd.h"));
}

TEST_F(CauseAdvice, RemovingAnIncludeSavesOnlyWhatArrivesNoOtherWayInStepsThatDoNotUseIt) {
  const SubjectRow common = file("/src/common.h", 1);
  for (int number = 0; number < 10; ++number) {
    const SubjectRow source = add_app_step(number);
    add_samples(60, {source, common, file(kJson, 5)});
    add_samples(40, {source, common, file(kJson, 5), file("/usr/include/c++/12/string", 2)});
    add_samples(number < 2 ? 5 : 0, {function("json::parse", kJson)});
  }
  add_samples(40, {add_app_step(10), file("/usr/include/c++/12/string", 1)});
  save();
  const Row include = advice("remove_include").at(0);
  EXPECT_EQ(include.text("subject"), "/src/common.h:5");
  EXPECT_NEAR(include["saves_cpu_seconds"], 8 * 0.6, 1e-6);
  EXPECT_EQ(include["conditional"], 1);
}

TEST_F(CauseAdvice, DeclaresAClassExternForItsMembersButNeverAStandardContainer) {
  const SubjectRow box = instance("app::Box", kClassTemplate, "/src/box.h");
  for (int number = 0; number < 5; ++number) {
    add_app_step(number);
    add_samples(70, {box});
    add_samples(30, {instance("app::Box::get", kFunctionTemplate, "/src/box.h")});
    add_samples(20, {instance("app::Box::put", kFunctionTemplate, "/src/box.h")});
    add_samples(10, {function("app::__1::Box<int>::get() const", "/src/box.h")});
    add_samples(90, {instance("std::vector::insert", kFunctionTemplate, "/usr/include/vector")});
  }
  save();
  const std::vector<Row> all = advice("extern_template");
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].text("subject"), "app::Box");
  EXPECT_NEAR(all[0]["saves_cpu_seconds"], 4 * 0.6, 1e-6);
  EXPECT_THAT(all[0].text("how"), HasSubstr("extern template class app::Box<ARGUMENTS>;"));
}

TEST_F(CauseAdvice, NamesAFunctionThatOutweighsItsStepWithItsPass) {
  add_samples(100, {add_app_step(0)});
  add_samples(300, {function("huge", "/src/0.cpp"), pass("rtl-vartrack", "codegen")});
  add_samples(100, {function("huge", "/src/0.cpp"), pass("pre")});
  add_samples(2000, {add_app_step(1)});
  add_samples(200, {function("in_proportion", "/src/1.cpp"), pass("pre")});
  save();
  const std::vector<Row> all = report("advice");
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].text("subject"), "huge");
  EXPECT_NEAR(all[0]["saves_cpu_seconds"], 3, 1e-6);
  EXPECT_THAT(all[0].text("why"), HasSubstr("80% of a step. Its costliest pass is rtl-vartrack"));
  EXPECT_THAT(all[0].text("how"), HasSubstr("-fno-var-tracking-assignments"));
}

class CauseDiffs : public CauseReportTest {
 protected:
  // Each of ten steps reads common.h. Two read json.hpp too, unless common.h brings it to all.
  void add_build(const std::string& checkout, bool spreads_json, int common_samples = 20) {
    for (int number = 0; number < 10; ++number) {
      std::vector chain = {add_app_step(number, checkout), file(checkout + "/common.h", 1)};
      add_samples(common_samples, chain);
      chain.resize(spreads_json ? 2 : 1);
      if (spreads_json || number < 2) {
        chain.push_back(file(kJson, 5));
        add_samples(60, chain);
        chain.push_back(file("/usr/include/json/detail.hpp", 9));
        add_samples(40, chain);
      }
    }
  }

  Row diff() const { return parse_rows(run("$PP diff base.db new.db --format json")).at(0); }
};

TEST_F(CauseDiffs, NameTheHeaderThatSpreadAndNotThoseAboveOrBelowIt) {
  add_build("/ci/1", false);
  save("base.db");
  add_build("/ci/2", true);
  save("new.db");
  EXPECT_FALSE(diff().texts.contains("causes.1.name"));
  EXPECT_THAT(run("$PP diff base.db new.db"),
              HasSubstr("+8.00 s  <json/json.hpp> is now read by 10 steps, not 2, chiefly through "
                        "common.h:5\n"));
  EXPECT_THAT(run("$PP diff new.db base.db"),
              HasSubstr("-8.00 s  <json/json.hpp> is now read by 2 steps, not 10\n"));
}

TEST_F(CauseDiffs, MatchHeadersAcrossCheckoutsAndIgnoreWhatSamplingExplains) {
  add_build("/ci/1", false);
  save("base.db");
  add_build("/ci/2", false, 28);
  save("new.db");
  EXPECT_FALSE(diff().texts.contains("causes.0.name"));
  add_build("/ci/2", false, 60);
  save("new.db");
  EXPECT_EQ(diff().text("causes.0.explanation"), "common.h takes longer to parse");
  EXPECT_DOUBLE_EQ(diff()["causes.0.base_cpu_seconds"], 2);
}

TEST_F(CauseDiffs, AreNotMadeUpWhenOneSideHasNoneOrWasCached) {
  add_build("/src", true);
  save("base.db");
  add_build("/src", true);
  for (SampleRow& sample : rows.samples) {
    sample.subject_id.reset();
  }
  save("new.db");
  EXPECT_THAT(diff().text("notes.0"), HasSubstr("did not measure"));
  add_build("/src", false);
  rows.steps.back().cache = CacheResult::kHit;
  save("new.db");
  EXPECT_THAT(diff().text("notes.0"), HasSubstr("cache"));
  EXPECT_FALSE(diff().texts.contains("causes.0.name"));
}

TEST_F(CauseDiffs, ComparePhasesAndToolchains) {
  write_recording(path("base.db"), example_rows());
  Rows changed = example_rows();
  changed.phases[1].self_cpu_ns += 500'000'000;
  changed.files[0].build_id = "1234";
  write_recording(path("new.db"), changed);
  EXPECT_EQ(diff().text("phases.0.name"), "lex all-2");
  EXPECT_DOUBLE_EQ(diff()["phases.0.new"], 0.75);
  EXPECT_EQ(diff().text("toolchains.0.new"), "12, build 1234");
  changed.execs[0].version = "13";
  write_recording(path("new.db"), changed);
  EXPECT_THAT(run("$PP diff base.db new.db"), HasSubstr("cc1plus  12    13\n"));
  EXPECT_THAT(run("$PP diff base.db base.db"), testing::Not(HasSubstr("toolchain")));
}

}  // namespace
}  // namespace phaseprof::test
