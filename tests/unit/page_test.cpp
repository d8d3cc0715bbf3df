// The page of a constructed recording in Chromium, and the server of `view`.
#include "tests/support/example.h"

namespace phaseprof::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Page : public ExampleTest {
 protected:
  std::string texts(const std::string& fragments) const {
    return run("$PP export " + recording_ + " --format html -o page.html; browse texts page.html " +
               fragments);
  }
};

TEST_F(Page, NamesStayTextInEveryView) {
  const std::string shown =
      texts("view={timeline,flame,steps,phases,calls,code,utilization,overview} phase=x");
  for (const std::string view : {"flame", "phases", "utilization"}) {
    EXPECT_THAT(shown, ContainsRegex("view=" + view + ": [^\n]*\"<script>alert\\(1\\)</script>&"));
  }
  EXPECT_THAT(shown, ContainsRegex("“x” is not valid for phase. Choose from [^\n]*parse"));
}

TEST_F(Page, AnEmptyRecordingSaysWhatIsMissingAndHowToGetIt) {
  write_recording(path("phaseprof.db"), {});
  const std::string shown =
      texts("view={timeline,flame,steps,phases,calls,code,utilization,overview,x}");
  for (const char* said :
       {"No processes Nothing ran. Record", "No samples Record a longer", "No steps Steps are",
        "record with --phase", "No call tree Record with", "No code phaseprof record",
        "--preset go-gc", "No CPU time", "Choose from overview, timeline"}) {
    EXPECT_THAT(shown, HasSubstr(said));
  }
}

TEST_F(Page, ACallTreeIsShown) {
  recording_ = "calls";
  run("LD_PRELOAD=${PP%/*}/libphaseprof-instrument.so PHASEPROF_OUTPUT=calls $FIX/lives threads");
  EXPECT_THAT(texts("view=calls"), ContainsRegex("brief[^ ]*( .throttled.)? 1000 .* leaf"));
}

TEST_F(Page, ViewTakesEachTokenOnceAndOnlyUnderALoopbackName) {
  EXPECT_EQ(run(R"script(start_viewer
      status() { curl -s -o answer -w '%{http_code} ' "$@"; }
      status "${url%%\?*}"; status -H 'Host: builds.example' "$url"
      status -c jar "$url"; grep -c '<title>phaseprof' answer
      status "$url"; status -b jar "$url"; status "$(tail -n 1 viewer.log)"; kill $viewer; wait $viewer)script"),
            "403 403 200 1\n403 200 200 ");
  expect_error("$PP view phaseprof.db --listen 0.0.0.0:0", 1, "only on loopback");
}

}  // namespace
}  // namespace phaseprof::test
