// Build tools that work in a server or in their own process: sccache, Bazel, Gradle and Maven.
#include "tests/root/driver_test.h"

namespace phaseprof::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

class PeerServers : public DriverTest {
 protected:
  std::string daemons(const std::string& file) const {
    return run("sqlite3 " + file + " 'select pid, name, client, included from daemons'");
  }

  // Runs a script with an sccache that has its own port and cache, and stops its server afterwards.
  std::string with_sccache(const std::string& script) const {
    write("build.ninja",
          "rule cc\n  command = sccache gcc -c $in -o $out\n"
          "build main.o: cc main.c\nbuild one.o: cc one.c\n");
    return run(
        R"(touch empty.toml; export SCCACHE_CONF=$PWD/empty.toml SCCACHE_DIR=$PWD/cache SCCACHE_IDLE_TIMEOUT=60
        SCCACHE_SERVER_PORT=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
        export SCCACHE_SERVER_PORT; trap 'sccache --stop-server >/dev/null' EXIT; rm -f *.o
        )" +
        script);
  }
};

TEST_F(PeerServers, ACompileThatSccachesServerRunsBelongsToTheStepThatAskedForIt) {
  with_sccache("record -- ninja -j1 one.o main.o");
  EXPECT_THAT(names(), UnorderedElementsAre("one.o", "main.o"));
  EXPECT_THAT(column("cache"), ElementsAre("miss", "miss"));
  // The server preprocesses, and then compiles.
  EXPECT_EQ(report("processes --step main.o --tool cc1").size(), 2);
  EXPECT_THAT(screen(), Not(HasSubstr("hands its work")));
  write("one.c", "int one(void) { return 2; }\n");
  with_sccache("record -- sh -c 'sccache --start-server && ninja -j2'");
  EXPECT_THAT(names(), UnorderedElementsAre("one.o", "main.o"));
  EXPECT_EQ(step("main.o").text("cache"), "hit");
  EXPECT_EQ(step("one.o").text("cache"), "miss");
}

TEST_F(PeerServers, AnSccacheServerThatWasAlreadyRunningIsNamedAndCanBeIncluded) {
  const std::string pid =
      with_sccache(R"(SCCACHE_START_SERVER=1 SCCACHE_NO_DAEMON=1 sccache >/dev/null & server=$!
      wait_until sh -c 'ss -Hltn "sport = $SCCACHE_SERVER_PORT" | grep -q .'
      record -o outside.db -- ninja one.o >/dev/null
      record --include $server -- ninja >/dev/null; echo -n $server)");
  EXPECT_EQ(daemons("outside.db"), pid + "|sccache server|sccache|0\n");
  EXPECT_THAT(run("$PP report outside.db"), HasSubstr("--include " + pid));
  EXPECT_EQ(run("$PP report outside.db steps --format json | jq -c 'map(.cache)'"), "[null]\n");
  EXPECT_THAT(names(), ElementsAre("main.o"));
  EXPECT_EQ(step("main.o").text("cache"), "miss");
  EXPECT_THAT(screen(), Not(HasSubstr("--include")));
}

TEST_F(PeerServers, AnUnknownServerIsNamedOnlyIfItDidRealWork) {
  write("server.py", R"(import os, socket, sys, time
listener = socket.socket(socket.AF_UNIX)
listener.bind("unready")
listener.listen()
os.rename("unready", "socket")
while True:
    client = listener.accept()[0]
    end = time.process_time() + float(client.recv(16))
    while time.process_time() < end:
        pass
    client.close()
)");
  write("client.py", R"(import socket, sys
server = socket.socket(socket.AF_UNIX)
server.connect("socket")
server.sendall(sys.argv[1].encode())
server.recv(16)
)");
  const std::string pid = run(R"(/usr/bin/python3 server.py >/dev/null & wait_until [ -e socket ]
      record -o idle.db -- /usr/bin/python3 client.py 0; record -- /usr/bin/python3 client.py 2; echo -n $!)");
  EXPECT_EQ(daemons("idle.db"), "");
  EXPECT_THAT(daemons("phaseprof.db"), testing::StartsWith(pid + "|python3"));
  EXPECT_THAT(screen(), HasSubstr("--include " + pid));
}

TEST_F(PeerServers, BazelsStepsAreNamedWithoutTheSandboxAndItsWarmServerIsOffered) {
  write("BUILD",
        "cc_binary(name = 'app', srcs = ['main.c', 'one.c'])\n"
        "genrule(name = 'gen', outs = ['made.txt'], cmd = 'echo x >$@')\n");
  // Bazel 4 has its rules built in, and would download only thin wrappers of them.
  const std::string pid =
      run(R"sh(mkdir -p rules/cc rules/java; touch rules/{WORKSPACE,cc/BUILD,java/BUILD}
      for rule in cc_{binary,library,test,import,toolchain,toolchain_suite} java_{binary,library,import,runtime,toolchain}; do
        echo "def $rule(**given): native.$rule(**given)"
      done | tee rules/cc/defs.bzl >rules/java/defs.bzl
      printf 'local_repository(name = "rules_%s", path = "rules")\n' cc java >WORKSPACE
      printf '%s\n' "startup --output_user_root=$PWD/.bazel --max_idle_secs=120" \
        'common --experimental_repository_disable_download' 'build --nosandbox_debug' >.bazelrc
      export CC=/usr/bin/gcc; trap 'bazel shutdown' EXIT; server=$(bazel info server_pid)
      record --include $server -- bazel build --jobs 3 //:app //:gen >/dev/null
      record -o outside.db -- bazel build //:app >/dev/null; echo -n $server)sh");
  const std::string bin = "bazel-out/k8-fastbuild/bin/";
  EXPECT_THAT(names(),
              UnorderedElementsAre(bin + "_objs/app/main.pic.o", bin + "_objs/app/one.pic.o",
                                   bin + "app", bin + "made.txt"));
  EXPECT_EQ(step(bin + "_objs/app/one.pic.o").text("source"), "one.c");
  EXPECT_EQ(summary()["failed_steps"], 0);
  EXPECT_EQ(summary()["slots"], 3);
  EXPECT_EQ(daemons("outside.db"), pid + "|Bazel server|bazel|0\n");
  EXPECT_THAT(run("$PP report outside.db"), HasSubstr("--include " + pid));
}

TEST_F(PeerServers, AWarmGradleDaemonIsNamed) {
  write("build.gradle",
        "task pid { doLast { println new File('/proc/self').canonicalFile.name } }\n");
  const std::string pid =
      run(R"(export GRADLE_USER_HOME=$PWD/.home; trap 'gradle --stop >/dev/null' EXIT
      gradle -q --offline pid | tr -dc 0-9; record -- gradle -q --offline pid >/dev/null)");
  EXPECT_EQ(daemons("phaseprof.db"), pid + "|Gradle daemon|gradle|0\n");
  EXPECT_THAT(names(), IsEmpty());
}

TEST_F(PeerServers, MavensWorkIsItsOwnAndItsStartScriptHasNoSteps) {
  write("pom.xml", R"(<project><modelVersion>4.0.0</modelVersion>
      <groupId>example</groupId><artifactId>greeting</artifactId><version>1</version>
      <properties><maven.compiler.source>11</maven.compiler.source>
      <maven.compiler.target>11</maven.compiler.target></properties></project>)");
  run(R"(mkdir -p src/main/java; echo 'public class Greeting {}' >src/main/java/Greeting.java
      cp -rs /usr/share/maven-repo repository
      version=$(ls repository/org/apache/maven/plugins/maven-compiler-plugin | grep '^[0-9]' | sort -V | tail -n 1)
      record -- mvn -B --offline -Dmaven.repo.local=$PWD/repository org.apache.maven.plugins:maven-compiler-plugin:$version:compile
      [ -e target/classes/Greeting.class ])");
  EXPECT_THAT(names(), IsEmpty());
  EXPECT_EQ(drivers("tool"), "maven\n");
  EXPECT_GT(std::stod(drivers("cpu_ns")) / 1e9, 0.9 * summary()["cpu_seconds"]);
}

}  // namespace
}  // namespace phaseprof::test
