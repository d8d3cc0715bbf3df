#include "service/frame_catalog.h"

#include <absl/container/flat_hash_set.h>

#include <span>
#include <utility>

namespace phaseprof {

void FrameCatalog::take(Rows& rows) {
  for (FileRow& file : std::exchange(rows.files, {})) {
    files_[file.id] = std::move(file);
  }
  for (NameRow& name : std::exchange(rows.names, {})) {
    names_[name.id] = std::move(name.text);
  }
  for (const FrameRow& frame : std::exchange(rows.frames, {})) {
    frames_[frame.id] = {frame};
    first_frame_ = std::min(first_frame_, frame.id);
    last_frame_ = std::max(last_frame_, frame.id);
  }
  // A frame's symbols come together.
  for (const SymbolRow& symbol : std::exchange(rows.symbols, {})) {
    Entry& entry = frames_.at(symbol.frame_id);
    entry.first_symbol = entry.symbols++ == 0 ? symbols_.size() : entry.first_symbol;
    symbols_.push_back(symbol);
  }
}

void FrameCatalog::complete(Rows& rows) const {
  std::vector<uint8_t> is_used(frames_.empty() ? 0 : raw(last_frame_) - raw(first_frame_) + 1);
  for (const StackRow& stack : rows.stacks) {
    for (const FrameId frame : stack.frames) {
      is_used.at(raw(frame) - raw(first_frame_)) = 1;
    }
  }
  absl::flat_hash_set<FileId> files;
  std::vector<NameId> names;
  for (uint32_t at = 0; at < is_used.size(); ++at) {
    if (is_used[at] == 0) {
      continue;
    }
    const Entry& entry = frames_.at(FrameId{raw(first_frame_) + at});
    rows.frames.push_back(entry.row);
    if (files.insert(entry.row.file_id).second) {
      rows.files.push_back(files_.at(entry.row.file_id));
    }
    for (const SymbolRow& symbol : std::span(symbols_).subspan(entry.first_symbol, entry.symbols)) {
      rows.symbols.push_back(symbol);
      names.push_back(symbol.function);
      if (symbol.source) {
        names.push_back(*symbol.source);
      }
      if (symbol.variant) {
        names.push_back(*symbol.variant);
      }
    }
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  for (const NameId name : names) {
    rows.names.push_back({name, names_.at(name)});
  }
}

}  // namespace phaseprof
