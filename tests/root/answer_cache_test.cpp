// What `record` keeps of toolchains from one run to the next.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

class KeptAnswers : public ProfileTest {
 protected:
  // Records one compile, and says whether the cache was written.
  bool rewrites_cache(const std::string& change) const {
    const std::string answer = run(change + R"script(
        version() { stat -c '%i %z' cache/answers 2>/dev/null || true; }; before=$(version)
        CACHE_DIRECTORY=$PWD/cache record --preset gcc -- gcc -c $SRC/chain.c
        [ "$(version)" = "$before" ] || echo rewritten)script");
    EXPECT_EQ(phase("parse").text("endings"), "returned=1") << change;
    return !answer.empty();
  }
};

TEST_F(KeptAnswers, AreReusedUnlessTheyAreDamagedOrOthersCouldWriteThem) {
  EXPECT_TRUE(rewrites_cache(""));
  EXPECT_EQ(run("stat -c %a cache cache/answers"), "700\n600\n");
  EXPECT_FALSE(rewrites_cache(""));
  EXPECT_TRUE(rewrites_cache("printf damage | dd of=cache/answers bs=1 seek=900 conv=notrunc"));
  EXPECT_TRUE(rewrites_cache("truncate -s 10 cache/answers"));
  EXPECT_TRUE(rewrites_cache("chown nobody cache/answers"));
  EXPECT_TRUE(rewrites_cache("chmod g+w cache/answers"));
  EXPECT_FALSE(rewrites_cache("rm cache/answers; chmod o+w cache"));
}

TEST_F(KeptAnswers, AreNotUsedForAToolThatHasBeenOverwritten) {
  run(R"script(export CACHE_DIRECTORY=$PWD/cache; cp $FIX/apple tool
      is_kept() { record --phase $PWD/tool:apple_leaf -- ./tool 1; grep -q apple_leaf cache/answers; }
      wait_until is_kept; cp -p tool earlier; cat $FIX/berry >tool; touch -r earlier tool)script");
  expect_error("CACHE_DIRECTORY=$PWD/cache record --phase $PWD/tool:apple_leaf -- ./tool 1", 125,
               "apple_leaf");
}

}  // namespace
}  // namespace phaseprof::test
