#include "causes/compiler_registry.h"

#include <algorithm>
#include <cstring>

#include "base/clock.h"
#include "base/page_size.h"
#include "base/text.h"
#include "causes/compiler.h"
#include "model/measures.h"

namespace phaseprof {
namespace {

// The answer comes from the sandbox, so its numbers and sizes are not trusted.
pp_compiler to_map_value(const CompilerFile& file) {
  const uint64_t page = ~uint64_t{page_bytes() - 1};
  pp_compiler value{.code_offset = raw(file.code_offset) & page,
                    .code_address = raw(file.code_address) & page};
  for (const CompilerPart& part : file.parts) {
    if (part.part >= PP_COMPILER_PARTS) {
      continue;
    }
    value.parts |= 1U << part.part;
    void* layout = value.layouts[part.part];
    if (part.problem.empty()) {
      std::copy_n(part.layout.begin(), std::min<size_t>(part.layout.size(), PP_LAYOUT_BYTES),
                  static_cast<uint8_t*>(layout));
    } else {
      value.unknown_parts |= 1U << part.part;
      part.problem.copy(static_cast<char*>(layout), PP_LAYOUT_BYTES - 1);
    }
  }
  return value;
}

std::vector<NamedCode> named_code_of(const CompilerFile& file) {
  constexpr size_t kMaxNamedCode = 16384;
  std::vector<NamedCode> code;
  for (const CompilerPart& part : file.parts) {
    std::ranges::copy_if(part.code, std::back_inserter(code), [&code](const NamedCode& each) {
      return code.size() < kMaxNamedCode && std::ranges::count(kCategories, each.category) != 0;
    });
  }
  return code;
}

}  // namespace

bool CompilerRegistry::is_candidate(std::string_view path) {
  return std::ranges::any_of(compilers(), [name = base_name(path)](const Compiler& compiler) {
    return matches_any_glob(compiler.files, name);
  });
}

bool CompilerRegistry::is_runtime_candidate(std::string_view path) {
  return base_name(path).starts_with("python") || base_name(path).starts_with("libpython");
}

void CompilerRegistry::recognize(SandboxClient& sandbox, int file, const struct stat& status) {
  const pp_compiler_key key{static_cast<__u64>(to_nanos(status.st_ctim).count()),
                            static_cast<__u64>(status.st_size),
                            static_cast<uint32_t>(status.st_ino)};
  const auto is_the_key = [&key](const pp_compiler_key& each) {
    return std::memcmp(&each, &key, sizeof(key)) == 0;
  };
  if (std::ranges::any_of(known_, is_the_key)) {
    return;
  }
  const std::optional<CompilerFile> answer = sandbox.recognize_compiler(file);
  // A file system that has stopped answering may do so again later.
  if (!sandbox.was_blocked()) {
    known_.push_back(key);
  }
  if (answer && !answer->parts.empty()) {
    unpublished_.emplace_back(key, to_map_value(*answer));
    code_->add(key, named_code_of(*answer));
  }
}

void CompilerRegistry::publish() {
  for (; known_.size() > PP_MAX_COMPILER_FILES; known_.pop_front()) {
    programs_.remove_compiler(known_.front());
    code_->remove(known_.front());
  }
  for (const auto& [key, compiler] : std::exchange(unpublished_, {})) {
    programs_.add_compiler(key, compiler);
  }
}

}  // namespace phaseprof
