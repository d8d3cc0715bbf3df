#include "naming/namer.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "files/contents.h"
#include "naming/guarded_questions.h"

namespace phaseprof {
namespace {

// Past this limit the table of names is cleared. A name that recurs then just gets a second id.
constexpr size_t kMaxInternedNames = 200'000;
// Each retry reads the file's tables again.
constexpr Nanos kRetryInterval = std::chrono::seconds(5);

std::vector<int> descriptors_of(std::span<const Fd* const> files) {
  std::vector<int> descriptors;
  for (const Fd* file : files) {
    descriptors.push_back(file->get());
  }
  return descriptors;
}

std::string bracketed_name(const CodeFile& file) {
  return file.path.starts_with('[') ? file.path : fmt::format("[{}]", base_name(file.path));
}

}  // namespace

NameId Namer::intern(std::string_view text) {
  if (names_.size() >= kMaxInternedNames) {
    names_.clear();
  }
  NameId& id = names_[std::string(text)];
  if (id == NameId{}) {
    id = next_id(last_name_);
    rows_.names.push_back({id, shorten(printable(text), kMaxNameCharacters)});
  }
  return id;
}

void Namer::add_symbol(FrameId frame, int depth, const SourceFunction& function) {
  SymbolRow row{frame, depth, intern(function.name)};
  if (!function.source.empty()) {
    row.source = intern(function.source);
  }
  if (function.line != 0) {
    row.line = static_cast<int>(function.line);
  }
  if (!function.variant.empty()) {
    row.variant = intern(function.variant);
  }
  rows_.symbols.push_back(row);
}

void Namer::mark_unusable(const CodeFile& file, FileState& state, std::string_view reason) {
  state.is_unusable = true;
  rows_.warnings.push_back(
      {fmt::format("{} {}, so its functions have no names", printable(file.path), reason)});
}

// Called when the binary itself is on a stalled file system. The StallGuard has already warned of
// that, and FileTable reopens a file that is marked stale.
void Namer::give_up_for_now(const CodeFile& file, FileState& state) {
  state.is_unusable = true;
  file.mark_stale();
}

// Called when only a debug file or a perf map is on a stalled file system, or when a perf map has
// changed. The file stays in use until the retry.
void Namer::retry_later(const CodeFilePtr& file) {
  retries_.try_emplace(file->id, Retry{now() + kRetryInterval, file});
}

Namer::FileState& Namer::load_file(const NameRequests::Request& request) {
  const CodeFile& file = *request.file;
  const auto [entry, is_new] = files_.try_emplace(file.id);
  FileState& state = entry->second;
  if (!is_new) {
    return state;
  }
  state.row = {file.id, printable(file.path)};
  if (file.kind != CodeFile::Kind::kElf) {
    return state;
  }
  bool has_stalled = false;
  const std::optional<Description> description =
      ask_about(sandbox_, std::array{file.contents.get()}, has_stalled,
                [&] { return sandbox_.describe(file.contents->get()); });
  if (has_stalled) {
    give_up_for_now(file, state);
  } else if (!description) {
    mark_unusable(file, state, "could not be read");
  } else {
    state.row.build_id = printable(description->build_id);
    DebugFiles found = find_debug_files(sandbox_, file, *description,
                                        with_own_root(request.lookup_context, sources_.own_root),
                                        sources_.fetch_debug_file);
    if (found.has_stalled) {
      retry_later(request.file);
    }
    state.debug_files = std::move(found.files);
  }
  return state;
}

std::vector<const Fd*> Namer::files_of(const CodeFile& file, const FileState& state) {
  std::vector<const Fd*> files = {file.contents.get()};
  for (const Fd& debug_file : state.debug_files) {
    files.push_back(&debug_file);
  }
  return files;
}

void Namer::keep_code(const NameRequests::Request& request) {
  const CodeFile& file = *request.file;
  const FileState& state = files_.at(file.id);
  const std::vector<ElfAddress> hot = hot_.add_leaves(file.id, request.leaves);
  if (hot.empty() || state.is_unusable || code_bytes_ >= kMaxCodeBytes) {
    return;
  }
  const std::vector<const Fd*> files = files_of(file, state);
  bool has_stalled = false;
  auto functions = ask_about(sandbox_, files, has_stalled, [&] {
    return sandbox_.read_code(file.id, descriptors_of(files), hot);
  });
  if (has_stalled) {
    retry_later(request.file);
  }
  if (!functions || try_stamp_of(*file.contents) != file.stamp) {
    return;
  }
  for (auto& [code, signature, lines] : *functions) {
    if (code.bytes.empty() || code_bytes_ + code.bytes.size() > kMaxCodeBytes) {
      continue;
    }
    code_bytes_ += code.bytes.size();
    rows_.code.push_back({file.id, raw(code.address), shorten(signature, kMaxNameCharacters),
                          std::move(code.bytes)});
    for (const auto& [address, source, line] : lines) {
      rows_.lines.push_back({file.id, raw(address),
                             source.empty() ? std::nullopt : std::optional(intern(source)),
                             line == 0 ? std::nullopt : std::optional<int>(line)});
    }
  }
}

// Returns an empty vector if the file cannot be symbolized.
std::vector<AddressName> Namer::name_in_elf(const NameRequests::Request& request,
                                            FileState& state) {
  const CodeFile& file = *request.file;
  std::vector<ElfAddress> addresses;
  addresses.reserve(request.frames.size());
  for (const FrameRow& frame : request.frames) {
    addresses.push_back(ElfAddress{frame.address});
  }
  bool has_stalled = false;
  const auto ask = [&] {
    const std::vector<const Fd*> files = files_of(file, state);
    return ask_about(sandbox_, files, has_stalled,
                     [&] { return sandbox_.name(file.id, descriptors_of(files), addresses); });
  };
  auto names = ask();
  if (!names && !state.debug_files.empty()) {
    if (std::exchange(has_stalled, false)) {
      retry_later(request.file);
    }
    sandbox_.forget(file.id);
    state.debug_files.clear();
    names = ask();
  }
  const std::optional<ContentStamp> stamp =
      has_stalled ? std::nullopt : try_stamp_of(*file.contents);
  if (!stamp) {
    give_up_for_now(file, state);
  } else if (*stamp != file.stamp) {
    mark_unusable(file, state, "was overwritten before it was read");
  } else if (!names) {
    mark_unusable(file, state, "could not be read");
  }
  return names && !state.is_unusable ? std::move(*names) : std::vector<AddressName>();
}

void Namer::name_frames(NameRequests::Request& request) {
  const CodeFile& file = *request.file;
  FileState& state = load_file(request);
  if (!std::exchange(state.is_listed, true)) {
    rows_.files.push_back(state.row);
  }
  std::vector<AddressName> names;
  if (file.kind == CodeFile::Kind::kElf && !state.is_unusable) {
    names = name_in_elf(request, state);
  } else if (file.kind == CodeFile::Kind::kGenerated) {
    generated_.try_emplace(file.id, Generated{{}, request.file, bracketed_name(file)})
        .first->second.code.add(request.frames, request.lookup_context);
    return;
  }
  for (size_t at = 0; at < request.frames.size(); ++at) {
    FrameRow& frame = request.frames[at];
    std::vector<SourceFunction> functions = {{bracketed_name(file)}};
    if (at < names.size() && !names[at].functions.empty()) {
      functions = std::move(names[at].functions);
      if (sources_.keeps_code) {
        hot_.add_frame(frame.id, names[at].start);
      }
      if (functions.front().name.empty()) {
        functions.front().name =
            fmt::format("{}+{:#x}", base_name(file.path), raw(names[at].start));
      }
    } else if (at < request.functions.size()) {
      functions.front() = std::move(request.functions[at]);
    } else if (file.kind == CodeFile::Kind::kKernel) {
      functions.front().name = sources_.name_kernel_address(frame.address).value_or(file.path);
    }
    int depth = 0;
    for (const SourceFunction& function : functions) {
      if (depth == 0 || !function.name.empty()) {
        add_symbol(frame.id, depth++, function);
      }
    }
    rows_.frames.push_back(frame);
  }
}

void Namer::name_generated_code(const NameRequests& requests) {
  for (auto& [id, generated] : generated_) {
    const auto add = [&, &unnamed = generated.unnamed](const FrameRow& frame,
                                                       const std::string* name) {
      add_symbol(frame.id, 0, {name != nullptr ? *name : unnamed});
      rows_.frames.push_back(frame);
    };
    const bool may_wait = requests.may_wait && std::ranges::count(requests.released, id) == 0;
    if (!generated.code.update(may_wait, add)) {
      if (const CodeFilePtr file = generated.file.lock()) {
        retry_later(file);
      }
    }
  }
}

void Namer::start_afresh() {
  names_.clear();
  for (auto& [id, state] : files_) {
    state.is_listed = false;
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): its frames are changed through a binding.
void Namer::demangle(std::vector<SubjectRow>& subjects) {
  constexpr size_t kAtOnce = 256;
  std::vector<std::string*> mangled;
  for (SubjectRow& subject : subjects) {
    if (subject.kind == SubjectKind::kFunction &&
        (subject.name.starts_with("_Z") || subject.name.starts_with("_R"))) {
      mangled.push_back(&subject.name);
    }
  }
  for (size_t first = 0; first < mangled.size(); first += kAtOnce) {
    const auto some = std::span(mangled).subspan(first, std::min(kAtOnce, mangled.size() - first));
    std::vector<std::string> symbols;
    for (const std::string* symbol : some) {
      symbols.push_back(*symbol);
    }
    const auto names = sandbox_.demangle(std::move(symbols));
    for (size_t at = 0; names && at < some.size(); ++at) {
      *some[at] = shorten((*names)[at], kMaxNameCharacters);
    }
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the requests' files must close on return.
Rows Namer::name(NameRequests requests) {
  hot_.count_samples(requests.samples);
  for (auto& [id, request] : requests.by_file) {
    if (!request.frames.empty()) {
      name_frames(request);
    }
    if (!request.leaves.empty()) {
      keep_code(request);
    }
  }
  name_generated_code(requests);
  for (const FileId id : requests.released) {
    generated_.erase(id);
    if (files_.erase(id) != 0) {
      sandbox_.forget(id);
    }
  }
  std::erase_if(retries_, [time = now()](const auto& entry) {
    const Retry& retry = entry.second;
    if (const CodeFilePtr file = retry.time <= time ? retry.file.lock() : nullptr) {
      file->mark_stale();
    }
    return retry.time <= time;
  });
  if (sources_.own_root && sources_.own_root->guard) {
    for (std::string& text : sources_.own_root->guard->take_warnings()) {
      rows_.warnings.push_back({std::move(text)});
    }
  }
  return std::exchange(rows_, {});
}

}  // namespace phaseprof
