#include "naming/debug_files.h"

#include <fmt/format.h>

#include <array>
#include <optional>

#include "base/text.h"
#include "files/contents.h"
#include "naming/guarded_questions.h"

namespace phaseprof {
namespace {

constexpr std::string_view kDebugDirectory = "/usr/lib/debug";

struct Wanted {
  std::string build_id;
  std::optional<uint32_t> checksum;  // Used only if there is no build id.
  std::vector<std::string> other_paths;
};

struct Found {
  Fd contents;
  std::string path;
  Description description;
};

struct Search {
  SandboxClient& sandbox;
  const std::vector<LookupContext>& lookup_contexts;
  const DebugFetcher& fetch;
  ContentStamp binary;
  bool has_stalled = false;

  template <typename Question>
  auto ask(const Fd& file, const Question& question) {
    return ask_about(sandbox, std::array{&file}, has_stalled, question);
  }

  std::optional<Found> check(Fd file, const std::string& path, const Wanted& wanted) {
    if (!file) {
      return std::nullopt;
    }
    const std::optional<ContentStamp> stamp = try_stamp_of(file);
    has_stalled = has_stalled || !stamp;
    // Skip the binary itself: its .gnu_debuglink often holds the binary's own file name.
    if (!stamp || *stamp == binary) {
      return std::nullopt;
    }
    std::optional<Description> description =
        ask(file, [&] { return sandbox.describe(file.get()); });
    if (!description || !description->is_elf) {
      return std::nullopt;
    }
    const auto checksum = [&] { return sandbox.checksum(file.get()); };
    const bool is_right = wanted.build_id.empty()
                              ? wanted.checksum && ask(file, checksum) == wanted.checksum
                              : description->build_id == wanted.build_id;
    return is_right ? std::optional(Found{std::move(file), path, std::move(*description)})
                    : std::nullopt;
  }

  std::optional<Found> find(const Wanted& wanted) {
    std::vector<std::string> paths = wanted.other_paths;
    const std::string& id = wanted.build_id;
    if (id.size() > 2) {
      paths.insert(paths.begin(), fmt::format("{}/.build-id/{}/{}.debug", kDebugDirectory,
                                              id.substr(0, 2), id.substr(2)));
    }
    for (const LookupContext& lookup_context : lookup_contexts) {
      for (const std::string& path : paths) {
        std::optional<Fd> file = try_open_as_target(lookup_context, path);
        has_stalled = has_stalled || !file;
        if (auto found = check(std::move(file).value_or(Fd()), path, wanted)) {
          return found;
        }
      }
    }
    return fetch && !id.empty() ? check(fetch(id), "", wanted) : std::nullopt;
  }
};

Wanted debug_file_of(const std::string& path, const Description& description) {
  Wanted wanted{description.build_id};
  if (const std::string& link = description.debug_link; !link.empty()) {
    const std::string directory = directory_name(path);
    wanted.checksum = description.debug_link_checksum;
    wanted.other_paths = {directory + "/" + link, directory + "/.debug/" + link,
                          fmt::format("{}{}/{}", kDebugDirectory, directory, link)};
  }
  return wanted;
}

Wanted shared_dwarf_of(const std::string& path, const Description& description) {
  const std::string& link = description.shared_dwarf_path;
  return {.build_id = description.shared_dwarf_id,
          .other_paths = {link.starts_with('/') ? link : directory_name(path) + "/" + link}};
}

}  // namespace

std::vector<LookupContext> with_own_root(const LookupContext& lookup_context,
                                         const std::shared_ptr<const Root>& own_root) {
  std::vector<LookupContext> lookup_contexts = {lookup_context};
  if (lookup_context.root != own_root) {
    lookup_contexts.push_back({own_root, lookup_context.uid, lookup_context.gid});
  }
  return lookup_contexts;
}

DebugFiles find_debug_files(SandboxClient& sandbox, const CodeFile& file,
                            const Description& description,
                            const std::vector<LookupContext>& lookup_contexts,
                            const DebugFetcher& fetch) {
  Search search{sandbox, lookup_contexts, fetch, file.stamp};
  std::vector<Fd> files;
  std::optional<Found> with_dwarf = description.has_dwarf
                                        ? Found{{}, file.path, description}
                                        : search.find(debug_file_of(file.path, description));
  if (!with_dwarf) {
    return {{}, search.has_stalled};
  }
  if (with_dwarf->contents) {
    files.push_back(std::move(with_dwarf->contents));
  }
  if (!with_dwarf->description.shared_dwarf_id.empty()) {
    if (auto shared = search.find(shared_dwarf_of(with_dwarf->path, with_dwarf->description))) {
      files.push_back(std::move(shared->contents));
    }
  }
  return {std::move(files), search.has_stalled};
}

}  // namespace phaseprof
