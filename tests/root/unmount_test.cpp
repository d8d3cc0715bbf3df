// The service must not keep a file system busy for long after its programs have ended.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

class Unmount : public ProfileTest {
 protected:
  // Runs a program and a library from the folder `mounted`, once `mount` has made it, and expects
  // it to be free within 5 s. Long windows make the service do everything at its slowest pace.
  void expect_free_soon(const std::string& mount) {
    recording_ = "state";
    write("service.toml", "[markers]\ndefault_presets = false\n");
    write("job", "source $SRC/../support/prelude.sh; mkdir mounted real; " + mount + R"(
        cp $FIX/berry $FIX/apple.so mounted; truncate -s 2M mounted/berry
        make_group; start_service --window 10m
        in_group sh -c '$FIX/loader 400 mounted/apple.so >/dev/null; mounted/berry 400'
        start=$(date +%s%N); wait_until umount mounted; echo $((($(date +%s%N) - start) / 1000000))
        stop_service)");
    const int milliseconds = std::stoi(run("unshare --mount bash job"));
    EXPECT_TRUE(is_in_guest() || milliseconds <= 5000) << milliseconds << " ms";
    expect_all("*apple_leaf*", "loader;_start;*;apple_leaf*", 10);
    expect_all("*berry_leaf*", "berry;_start;*;berry_leaf*", 10);
  }
};

TEST_F(Unmount, AFileSystemIsFreeSoonAfterItsProgramsEnd) {
  expect_free_soon("mount -t tmpfs tmpfs mounted");
}

TEST_F(Unmount, SoIsABindMountOfAFolderOnOurOwnRoot) {
  expect_free_soon("mount --bind real mounted");
}

}  // namespace
}  // namespace phaseprof::test
