#include "sandboxed/elf_file.h"

#include <sys/mman.h>

#include <algorithm>
#include <climits>

#include "sandboxed/dynamic_segment.h"

namespace phaseprof {

std::span<const uint8_t> ElfFile::Section::bytes() const {
  const Elf_Data* contents = data();
  if (contents == nullptr || contents->d_buf == nullptr) {
    return {};
  }
  return {static_cast<const uint8_t*>(contents->d_buf), contents->d_size};
}

int ElfFile::Section::entries() const {
  const size_t count = header.sh_entsize == 0 ? 0 : bytes().size() / header.sh_entsize;
  return static_cast<int>(std::min<size_t>(count, INT_MAX));
}

ElfFile::ElfFile(int descriptor) {
  elf_version(EV_CURRENT);
  // mmap is safe here: if the file is truncated meanwhile, only the sandbox process dies.
  handle_.reset(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr));
  // If mmap has failed, this stops libelf from making a copy, which release_pages() would erase.
  elf_cntl(handle(), ELF_C_FDDONE);
  list_sections();
  if (sections_.empty() && elf_kind(handle()) == ELF_K_ELF) {
    sections_ = sections_from_dynamic_segment(handle());
  }
}

ElfFile::ElfFile(std::vector<uint8_t> image) : image_(std::move(image)) {
  elf_version(EV_CURRENT);
  handle_.reset(elf_memory(reinterpret_cast<char*>(image_.data()), image_.size()));
  list_sections();
}

void ElfFile::release_pages() const {
  size_t size = 0;
  if (char* mapping = image_.empty() ? elf_rawfile(handle(), &size) : nullptr) {
    madvise(mapping, size, MADV_DONTNEED);
  }
}

void ElfFile::list_sections() {
  size_t names = 0;
  if (elf_kind(handle()) != ELF_K_ELF || elf_getshdrstrndx(handle(), &names) != 0) {
    return;
  }
  for (Elf_Scn* at = elf_nextscn(handle(), nullptr); at != nullptr;
       at = elf_nextscn(handle(), at)) {
    Section section{.handle = at, .index = elf_ndxscn(at)};
    if (gelf_getshdr(at, &section.header) != nullptr && section.header.sh_type != SHT_NOBITS) {
      section.name = string_at(names, section.header.sh_name);
      sections_.push_back(section);
    }
  }
}

const ElfFile::Section* ElfFile::find(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

const ElfFile::Section* ElfFile::at_index(size_t index) const {
  const auto found = std::ranges::lower_bound(sections_, index, {}, &Section::index);
  return found == sections_.end() || found->index != index ? nullptr : &*found;
}

std::string_view ElfFile::string_at(size_t section, size_t offset) const {
  if (const char* text = elf_strptr(handle(), section, offset)) {
    return text;
  }
  const Section* strings = at_index(section);
  const auto bytes = strings != nullptr ? strings->bytes() : std::span<const uint8_t>();
  return offset < bytes.size() && bytes.back() == 0 ? reinterpret_cast<const char*>(&bytes[offset])
                                                    : "";
}

}  // namespace phaseprof
