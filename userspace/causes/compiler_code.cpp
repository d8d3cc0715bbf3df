#include "causes/compiler_code.h"

#include <algorithm>

namespace phaseprof {

CodeTable::CodeTable(std::vector<NamedCode> code) : code_(std::move(code)) {
  std::ranges::sort(code_, {}, &NamedCode::address);
}

const NamedCode* CodeTable::find(uint64_t address) const {
  const auto after = std::ranges::upper_bound(code_, ElfAddress{address}, {}, &NamedCode::address);
  if (after == code_.begin()) {
    return nullptr;
  }
  const NamedCode& code = *std::prev(after);
  return address - raw(code.address) < std::max<uint64_t>(code.size, 1) ? &code : nullptr;
}

void CompilerCode::add(const pp_compiler_key& file, std::vector<NamedCode> code) {
  Entry entry{file.change_time, std::make_shared<const CodeTable>(std::move(code))};
  const std::scoped_lock lock(mutex_);
  files_[{file.size, file.inode}] = std::move(entry);
}

void CompilerCode::remove(const pp_compiler_key& file) {
  const std::scoped_lock lock(mutex_);
  const auto found = files_.find({file.size, file.inode});
  if (found != files_.end() && found->second.change_time == file.change_time) {
    files_.erase(found);
  }
}

std::shared_ptr<const CodeTable> CompilerCode::table_of(const Frame& frame) const {
  if (frame.file == nullptr || (*frame.file)->kind != CodeFile::Kind::kElf) {
    return nullptr;
  }
  const std::scoped_lock lock(mutex_);
  const auto found = files_.find({(*frame.file)->stamp.size, static_cast<uint32_t>(frame.inode)});
  return found != files_.end() ? found->second.table : nullptr;
}

}  // namespace phaseprof
