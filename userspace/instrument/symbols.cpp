#include "instrument/symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <string_view>

namespace phaseprof::instrument {
namespace {

// Returns `count` items at `offset`, or an empty span unless they are aligned and inside the file.
template <typename Item>
std::span<const Item> part_of(std::span<const char> file, uint64_t offset, uint64_t count) {
  if (offset > file.size() || offset % alignof(Item) != 0 ||
      count > (file.size() - offset) / sizeof(Item)) {
    return {};
  }
  return {reinterpret_cast<const Item*>(file.data() + offset), count};
}

std::span<const char> map_file(const char* path) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    return {};
  }
  struct stat status {};
  fstat(descriptor, &status);
  const void* memory = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  return memory == MAP_FAILED ? std::span<const char>()
                              : std::span(static_cast<const char*>(memory), status.st_size);
}

// Makes a relative path absolute now, because the program may change directory later.
Module module_at(Key key, std::string_view name) {
  Module module{key};
  char* end = module.path.data();
  if (!name.empty() && name.front() != '/' && getcwd(end, module.path.size() / 2) != nullptr) {
    end += strlen(end);
    *end++ = '/';
  }
  memcpy(end, name.data(), std::min<size_t>(name.size(), &module.path.back() - end));
  return module;
}

}  // namespace

const Symbol* Symbols::locate(const void* function) {
  dl_find_object found{};
  const bool is_loaded = _dl_find_object(const_cast<void*>(function), &found) == 0;
  const std::string_view name = is_loaded ? found.dlfo_link_map->l_name : "";
  Key path_key;
  for (const char character : name) {
    path_key.item = (path_key.item + static_cast<uint8_t>(character)) * 0x100000001b3;
  }
  const Module* module = modules_.find(path_key);
  module = module != nullptr ? module : modules_.add(module_at(path_key, name));
  if (module == nullptr) {
    return nullptr;
  }
  const Key key{module, reinterpret_cast<uintptr_t>(function) -
                            (is_loaded ? found.dlfo_link_map->l_addr : 0)};
  const Symbol* symbol = symbols_.find(key);
  return symbol != nullptr ? symbol : symbols_.add({key});
}

void Symbols::read_names(const Module& module, std::span<const char> file) {
  const auto header = part_of<Elf64_Ehdr>(file, 0, 1);
  if (header.empty()) {
    return;
  }
  const auto sections = part_of<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum);
  for (const Elf64_Shdr& table : sections) {
    if ((table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) ||
        table.sh_link >= sections.size()) {
      continue;
    }
    const auto names =
        part_of<char>(file, sections[table.sh_link].sh_offset, sections[table.sh_link].sh_size);
    for (const Elf64_Sym& each :
         part_of<Elf64_Sym>(file, table.sh_offset, table.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_TYPE(each.st_info) != STT_FUNC || each.st_name >= names.size() ||
          names.back() != '\0') {
        continue;
      }
      // Threads that first called a function at the same time have each added an entry for it.
      const Key key{&module, each.st_value};
      for (Symbol* symbol = symbols_.find(key); symbol != nullptr; symbol = symbol->next) {
        if (symbol->key == key && symbol->name == nullptr) {
          symbol->name = &names[each.st_name];
        }
      }
    }
  }
}

void Symbols::read_names() {
  for (const Module& module : modules_.all()) {
    read_names(module,
               map_file(module.path[0] == '\0' ? "/proc/thread-self/exe" : module.path.data()));
  }
}

}  // namespace phaseprof::instrument
