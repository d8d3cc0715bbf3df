// The JDK's tools, and the build drivers that run on the JVM: Maven, Gradle and Bazel's server.
#include "steps/program_reader.h"

namespace phaseprof {
namespace {

ToolUse read_javac(const Invocation& call) {
  ToolUse use{.role = Role::kChore, .kind = StepKind::kCompile, .is_known_tool = true};
  std::vector<std::string> sources = call.operands.plain();
  std::erase_if(sources, [](const std::string& path) { return !path.ends_with(".java"); });
  if (sources.empty()) {
    return use;
  }
  // Where the class lands depends on its package, and a file may hold many classes.
  use.role = Role::kToolchain;
  use.name = std::ranges::min(sources);
  use.source = sources.size() == 1 ? sources.front() : "";
  use.more_outputs = static_cast<int>(sources.size() - 1);
  use.is_name_local = true;
  return use;
}

ToolUse jvm_driver(std::string_view tool, SlotsSetting slots, std::string_view server = {}) {
  ToolUse use = driver_with({slots}, {.may_change_directory = false});
  use.tool = tool;
  use.server = server;
  return use;
}

std::optional<ToolUse> read_jvm(const Invocation& call) {
  const Operands& operands = call.operands;
  if (operands.has("org.codehaus.plexus.classworlds.launcher.Launcher") ||
      operands.has("org.apache.maven.wrapper.MavenWrapperMain")) {
    return jvm_driver("maven", {parse_slots(operands.value_of("-T", true)), "-T"});
  }
  if (operands.has("org.gradle.launcher.daemon.bootstrap.GradleDaemon")) {
    return jvm_driver("gradle", {}, "Gradle daemon");
  }
  if (operands.has("org.gradle.*.Gradle*Main") || operands.has("-Dorg.gradle.appname=*")) {
    return jvm_driver("gradle", {parse_slots(operands.value_of("--max-workers")), "--max-workers"});
  }
  if (operands.has("*A-server.jar")) {
    ToolUse use = jvm_driver("bazel", {}, "Bazel server");
    use.habits.step_directories = "*/execroot/*";
    return use;
  }
  if (operands.has("*surefirebooter*") || operands.has("*.surefire.booter.ForkedBooter")) {
    ToolUse use = test_step("surefire tests");
    use.is_name_local = true;
    return use;
  }
  if (operands.has("*Gradle Test Executor*")) {
    ToolUse use = test_step("Gradle test executor");
    use.is_name_local = true;
    return use;
  }
  return operands.has("-version") ? std::optional(ToolUse{.role = Role::kChore}) : std::nullopt;
}

}  // namespace

std::optional<ToolUse> read_java(const Invocation& call) {
  if (call.is_any({"javac"})) {
    return read_javac(call);
  }
  if (call.is_any({"jar"}) && !call.operands.first_plain("*.jar").empty()) {
    const bool creates = matches_any(call.operands.at(0), {"c*", "-c*", "--create"});
    return creates ? ToolUse{.role = Role::kToolchain,
                             .kind = StepKind::kArchive,
                             .output = call.operands.first_plain("*.jar")}
                   : read_other_program(call, call.tool);
  }
  if (call.is_any({"script:mvn", "script:mvnw", "script:gradle", "script:gradlew"})) {
    return ToolUse{.role = Role::kWrapper};
  }
  return call.is_any({"java"}) ? read_jvm(call) : std::nullopt;
}

}  // namespace phaseprof
