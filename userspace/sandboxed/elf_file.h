#pragma once

#include <gelf.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace phaseprof {

// An ELF file opened with libelf. A file that is not ELF has no sections. This class does not own
// the descriptor. If the file has no section headers, .dynamic, .dynsym and .dynstr are found as
// the dynamic loader finds them. For the sandbox only.
class ElfFile {
 public:
  struct Section {
    Elf_Scn* handle = nullptr;
    GElf_Shdr header{};
    std::string_view name;
    size_t index = 0;
    Elf_Data* chunk = nullptr;  // Takes the place of `handle` if the file has no section headers.

    Elf_Data* data() const { return handle != nullptr ? elf_getdata(handle, nullptr) : chunk; }
    std::span<const uint8_t> bytes() const;
    int entries() const;
  };

  explicit ElfFile(int descriptor);
  explicit ElfFile(std::vector<uint8_t> image);

  Elf* handle() const { return handle_.get(); }
  const std::vector<Section>& sections() const { return sections_; }
  const Section* find(std::string_view name) const;
  const Section* at_index(size_t index) const;
  bool has_dwarf() const {
    return find(".debug_info") != nullptr || find(".zdebug_info") != nullptr;
  }

  // Unmaps the pages of the file that have been read so far. They come back if they are read again.
  void release_pages() const;

  // Empty if there is no such string.
  std::string_view string_at(size_t section, size_t offset) const;

 private:
  void list_sections();

  std::vector<uint8_t> image_;  // Empty unless the file is in memory.
  std::unique_ptr<Elf, decltype(&elf_end)> handle_{nullptr, elf_end};
  std::vector<Section> sections_;
};

}  // namespace phaseprof
