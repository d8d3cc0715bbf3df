#include "base/output_file.h"

#include "base/error.h"
#include "tests/support/shell.h"

namespace phaseprof::test {
namespace {

class OutputFiles : public ShellTest {
 protected:
  OutputFile begin(const std::string& name) const {
    OutputFile file(path(name), std::nullopt);
    write_all(file.descriptor(), "newer");
    return file;
  }
};

TEST_F(OutputFiles, NothingShowsUntilItIsPublished) {
  write("out", "older");
  OutputFile file = begin("out");
  EXPECT_EQ(run("ls -A | grep -v '^.[soe]'; cat out"), "out\nolder");
  file.publish();
  EXPECT_EQ(run("ls -A | grep -v '^.[soe]'; cat out"), "out\nnewer");
}

TEST_F(OutputFiles, ASymbolicLinkIsWrittenThrough) {
  run("ln -s target link");
  begin("link").publish();
  EXPECT_EQ(run("readlink link; cat target"), "target\nnewer");
}

TEST_F(OutputFiles, IfItsFolderGoesTheContentsAreKeptElsewhere) {
  run("mkdir folder");
  OutputFile file = begin("folder/out");
  run("rmdir folder");
  try {
    file.publish();
    FAIL() << "it was published";
  } catch (const Error& error) {
    const std::string message = error.what();
    const std::string spare = message.substr(message.rfind(' ') + 1);
    EXPECT_EQ(run("cat " + spare + "; rm " + spare), "newer");
  }
}

}  // namespace
}  // namespace phaseprof::test
