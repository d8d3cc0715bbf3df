#include "cli/caller.h"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/fd.h"
#include "base/helper_process.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr std::string_view kDefaultPath = "/usr/local/bin:/usr/bin:/bin";
constexpr int kMaxAncestors = 8;

struct User {
  std::string name;
  std::string home;
};

std::optional<User> find_user(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> text{};
  getpwuid_r(uid, &entry, text.data(), text.size(), &found);
  return found != nullptr ? std::optional(User{entry.pw_name, entry.pw_dir}) : std::nullopt;
}

std::optional<uint64_t> number_in_environment(const char* name) {
  const char* text = secure_getenv(name);
  return parse_number(text != nullptr ? text : "");
}

std::string value_among(const auto& variables, std::string_view name) {
  for (const std::string_view variable : variables) {
    if (variable.starts_with(name) && variable.substr(name.size()).starts_with('=')) {
      return std::string(variable.substr(name.size() + 1));
    }
  }
  return {};
}

// sudo replaces PATH for us, but /proc still shows the one that sudo itself was started with.
std::string path_before_sudo() {
  uint64_t pid = getppid();
  for (int step = 0; step < kMaxAncestors && pid > 1; ++step) {
    const std::string status = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    if (status.find(" (sudo) ") != std::string::npos) {
      const std::string variables = read_file(fmt::format("/proc/{}/environ", pid)).value_or("");
      return value_among(split(variables, '\0'), "PATH");
    }
    const auto fields = split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
    pid = fields.size() > 1 ? parse_number(fields[1]).value_or(0) : 0;
  }
  return {};
}

// Whether this looks like sudo's secure_path. Any other PATH was chosen on purpose, as with `sudo
// env PATH=...`.
bool is_sudos_own(std::string_view path) {
  constexpr std::array<std::string_view, 7> kSystemDirectories = {
      "/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/snap/bin"};
  return std::ranges::all_of(split(path, ':'), [&](std::string_view directory) {
    return std::ranges::count(kSystemDirectories, directory) != 0;
  });
}

}  // namespace

std::string Caller::variable(std::string_view name) const {
  return value_among(environment, name);
}

void Caller::set_variable(const std::string& name, const std::string& value) {
  std::erase_if(environment, [&](const std::string& each) { return each.starts_with(name + "="); });
  environment.push_back(name + "=" + value);
}

SearchPlaces Caller::places() const {
  const std::string path = variable("PATH");
  return {path.empty() ? std::string(kDefaultPath) : path, variable("LD_LIBRARY_PATH"),
          variable("HOME")};
}

std::optional<Account> sudo_account() {
  const auto uid = number_in_environment("SUDO_UID");
  const auto gid = number_in_environment("SUDO_GID");
  if (geteuid() != 0 || !uid || !gid || *uid == 0) {
    return std::nullopt;
  }
  Account account{static_cast<uid_t>(*uid), static_cast<gid_t>(*gid), {static_cast<gid_t>(*gid)}};
  if (const std::optional<User> user = find_user(account.uid)) {
    int count = 1;
    while (getgrouplist(user->name.c_str(), account.gid, account.groups.data(), &count) < 0) {
      account.groups.resize(count);
    }
    account.groups.resize(count);
  }
  return account;
}

Caller find_caller(bool stay_as_we_are) {
  Caller caller{stay_as_we_are ? std::nullopt : sudo_account(), current_environment()};
  if (!caller.account) {
    return caller;
  }
  if (const std::string path = path_before_sudo();
      !path.empty() && is_sudos_own(caller.variable("PATH"))) {
    caller.set_variable("PATH", path);
  }
  if (const std::optional<User> user = find_user(caller.account->uid)) {
    const std::string home = caller.variable("HOME");
    if (home.empty() || home == find_user(0).value_or(User()).home) {
      caller.set_variable("HOME", user->home);
    }
    caller.set_variable("USER", user->name);
    caller.set_variable("LOGNAME", user->name);
  }
  return caller;
}

}  // namespace phaseprof
