// Cargo, and the programs that it builds and then runs: build scripts and tests.
#include "base/error.h"
#include "base/toml_section.h"
#include "steps/crates.h"
#include "steps/program_reader.h"

namespace phaseprof {
namespace {

// To cargo, a negative number means that many fewer than the CPUs.
std::optional<int> cargo_jobs(std::string_view text, int cpus) {
  const bool is_negative = text.starts_with('-');
  const std::optional<int> jobs = parse_slots(text.substr(is_negative ? 1 : 0));
  return jobs && is_negative ? std::max(cpus - *jobs, 1) : jobs;
}

std::string jobs_in_cargo_config(std::string_view text) {
  // The parser recurses for each part of a dotted key, and the text is not ours.
  constexpr int kMaxDots = 1000;
  if (text.find("jobs") == text.npos || std::ranges::count(text, '.') > kMaxDots) {
    return {};
  }
  try {
    const auto jobs = parse_toml(text, "config.toml")["build"]["jobs"].value<int64_t>();
    return jobs ? std::to_string(*jobs) : "";
  } catch (const Error&) {
    return {};
  }
}

// Cargo looks in its working directory and in each one above it. The nearest file wins.
std::string jobs_in_cargo_files(const Surroundings& surroundings) {
  for (std::string_view place = surroundings.directory; place.starts_with('/');
       place = place.substr(0, place.rfind('/'))) {
    for (const char* file : {"/.cargo/config", "/.cargo/config.toml"}) {
      if (std::string jobs =
              jobs_in_cargo_config(surroundings.read_file(std::string(place) + file));
          !jobs.empty()) {
        return jobs;
      }
    }
  }
  return {};
}

ToolUse read_cargo_itself(const Invocation& call) {
  const Operands& operands = call.operands;
  if (matches_any(operands.at(0),
                  {"-V", "-vV", "--version", "version", "metadata", "locate-project"})) {
    return {.role = Role::kChore};
  }
  const int cpus = call.cpus_within_quota();
  const std::string flag = operands.value_of("-j", true);
  return driver_with(
      {{cargo_jobs(flag.empty() ? operands.value_of("--jobs") : flag, cpus), "-j"},
       {cargo_jobs(jobs_in_cargo_config(operands.value_of("--config")), cpus), "--config"},
       {cargo_jobs(call.surroundings.variable("CARGO_BUILD_JOBS"), cpus), "CARGO_BUILD_JOBS"},
       {cargo_jobs(jobs_in_cargo_files(call.surroundings), cpus), ".cargo/config.toml"},
       {cpus, "default"}},
      {.jobserver = Jobserver::kOwn,
       .may_change_directory = false,
       .probe_arguments = {"-vV", "--print=file-names", "--print=cfg", "--print=sysroot"}});
}

}  // namespace

std::optional<ToolUse> read_cargo(const Invocation& call) {
  const std::string program = call.words.empty() ? "" : call.words.front().text;
  if (call.is_any({"build-script-*", "build_script_*"})) {
    // It is run as target/debug/build/PACKAGE-HASH/build-script-build.
    const std::string package = without_cargo_hash(base_name(directory_name(program)));
    return ToolUse{.role = Role::kToolchain,
                   .tool = "build-script",
                   .source = ".",
                   .name = package.empty()
                               ? call.tool
                               : with_crate_version(package, call.surroundings.directory) +
                                     " build script (run)"};
  }
  if (const std::string crate = without_cargo_hash(call.tool);
      !crate.empty() && program.find("/deps/") != std::string::npos) {
    ToolUse use = test_step(crate + " tests (run)");
    use.tool = crate;
    use.is_name_local = true;
    return use;
  }
  return call.is_any({"cargo"}) ? std::optional(read_cargo_itself(call)) : std::nullopt;
}

}  // namespace phaseprof
