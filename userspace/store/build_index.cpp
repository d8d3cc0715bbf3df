#include "store/build_index.h"

#include "store/columns.h"
#include "store/database.h"

namespace phaseprof {

std::string KeptBuild::label(const std::string& name) const {
  if (const auto found = owner.find(name); found != owner.end()) {
    return found->second;
  }
  if (name == "user") {
    return user;
  }
  if (name == "driver") {
    return driver;
  }
  return name == "directory" ? directory : "";
}

std::vector<KeptBuild> read_build_index(int descriptor, const std::string& name) {
  Database database(descriptor, name, Database::Mode::kRead);
  const Statement statement = database.prepare("SELECT * FROM builds");
  std::vector<KeptBuild> builds;
  while (database.step(statement)) {
    int at = 0;
    const auto take = [&](auto&... field) {
      return (column::take(statement.get(), at++, field) && ...);
    };
    if (!std::apply(take, builds.emplace_back().fields())) {
      throw database.damage("a build has a bad value");
    }
  }
  return builds;
}

void write_build_index(int descriptor, const std::string& name, std::vector<KeptBuild>& builds) {
  Database database(descriptor, name, Database::Mode::kWrite);
  database.execute(R"(PRAGMA journal_mode = OFF; BEGIN;
      CREATE TABLE builds (id, start_unix_ns, wall_ns, cpu_ns, peak_rss_bytes, driver, directory,
        user, owner, exit_status, steps, failed_steps, cache_hits, cache_misses, bound, toolchains,
        cut))");
  const Statement insert =
      database.prepare("INSERT INTO builds VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)");
  for (KeptBuild& build : builds) {
    int at = 0;
    std::apply([&](const auto&... field) { (column::put(insert.get(), ++at, field), ...); },
               build.fields());
    database.step(insert);
    sqlite3_reset(insert.get());
  }
  database.execute("COMMIT");
}

}  // namespace phaseprof
