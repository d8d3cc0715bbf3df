#include "gate/process_view.h"

#include <absl/strings/str_split.h>
#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/text.h"
#include "process/address_space.h"
#include "process/loader.h"
#include "process/tool_name.h"

namespace phaseprof {
namespace {

bool is_loader(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.starts_with("ld-linux") || matches_glob("ld-2.*.so*", name);
}

// How many bytes of the file are in both.
uint64_t overlap(const MapsLine& a, const MapsLine& b) {
  const uint64_t first = std::max(a.offset, b.offset);
  const uint64_t last = std::min(a.offset + (a.end - a.start), b.offset + (b.end - b.start));
  return last > first ? last - first : 0;
}

}  // namespace

std::vector<MapsLine> parse_file_mappings(std::string_view text) {
  std::vector<MapsLine> mappings;
  for (const std::string_view line : split(text, '\n')) {
    // start-end permissions offset major:minor inode path
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() > 5 && fields[4] != "0") {
      const size_t dash = fields[0].find('-');
      mappings.push_back({parse_number(fields[0].substr(0, dash), 16).value_or(0),
                          parse_number(fields[0].substr(dash + 1), 16).value_or(0),
                          parse_number(fields[2], 16).value_or(0),
                          parse_number(fields[4]).value_or(0),
                          fields[1].find('x') != std::string_view::npos, fields[1].ends_with('s'),
                          std::string(line.substr(fields[5].data() - line.data()))});
    }
  }
  return mappings;
}

bool is_in_loader(const std::vector<MapsLine>& mappings, uint64_t address) {
  return std::ranges::any_of(mappings, [address](const MapsLine& each) {
    return each.start <= address && address < each.end && is_loader(each.path);
  });
}

// A loader's other segments may share a first or last page with the code, and nothing more.
FileUse use_of_file(const std::vector<MapsLine>& mappings, uint64_t inode) {
  std::vector<const MapsLine*> own;
  for (const MapsLine& each : mappings) {
    if (is_same_inode(each.inode, inode) && !each.is_shared) {
      own.push_back(&each);
    }
  }
  FileUse use = own.empty() ? FileUse::kNone : FileUse::kData;
  for (const MapsLine* code : own) {
    const auto duplicates_it = [code](const MapsLine* other) {
      return other != code && overlap(*code, *other) >
                                  (other->is_executable ? 0 : static_cast<uint64_t>(getpagesize()));
    };
    if (code->is_executable && std::ranges::any_of(own, duplicates_it)) {
      return FileUse::kData;
    }
    use = code->is_executable ? FileUse::kCode : use;
  }
  return use;
}

ProcessView::ProcessView(int tid)
    : directory_(open_file(fmt::format("/proc/{}", tid), O_PATH | O_DIRECTORY)) {}

std::string ProcessView::path(std::string_view name) const {
  return fmt::format("{}/{}", path_of(directory_.get()), name);
}

std::vector<MapsLine> ProcessView::mappings() const {
  return parse_file_mappings(read_file(path("maps")).value_or(""));
}

std::vector<int> ProcessView::threads() const {
  std::vector<int> ids;
  std::error_code failure;
  for (std::filesystem::directory_iterator at(path("task"), failure), end; at != end;
       at.increment(failure)) {
    ids.push_back(static_cast<int>(parse_number(at->path().filename().string()).value_or(0)));
  }
  return ids;
}

std::string ProcessView::executable() const {
  return read_link(path("exe"));
}

std::string ProcessView::tool() const {
  constexpr std::string_view kDeleted = " (deleted)";
  std::string program = executable();
  program.resize(program.size() - (program.ends_with(kDeleted) ? kDeleted.size() : 0));
  if (is_dynamic_loader(program)) {
    const std::string line = read_file(path("cmdline")).value_or("");
    const std::vector<std::string> arguments = absl::StrSplit(line, '\0');
    if (const auto command = command_run_by_loader(arguments); !command.empty()) {
      return tool_name(command.front()).name;
    }
  }
  const std::string name = is_multi_call(program) ? read_file(path("comm")).value_or("") : "";
  return tool_name(program, name.substr(0, name.find('\n'))).name;
}

bool ProcessView::runs_natively(const std::vector<MapsLine>& mappings, uint64_t inode) const {
  const std::string program = executable();
  if (is_loader(program) || std::ranges::any_of(mappings, [&](const MapsLine& each) {
        return is_same_inode(each.inode, inode) && each.path == program;
      })) {
    return true;
  }
  const std::string vector = read_file(path("auxv")).value_or("");
  Elf64_auxv_t entry{};
  for (size_t at = 0; entry.a_type != AT_BASE && at + sizeof(entry) <= vector.size();
       at += sizeof(entry)) {
    std::memcpy(&entry, &vector[at], sizeof(entry));
  }
  return entry.a_type == AT_BASE && entry.a_un.a_val != 0;
}

}  // namespace phaseprof
