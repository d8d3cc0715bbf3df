#include "steps/response_files.h"

#include <algorithm>

#include "base/deadline.h"
#include "files/contents.h"
#include "steps/words.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxHeldBytes = size_t{8} << 20;
constexpr size_t kMaxHeld = 1024;
constexpr size_t kMaxFiles = 16;

bool is_response_file(const std::string& argument) {
  return argument.size() > 1 && argument.front() == '@';
}

}  // namespace

ResponseFiles::Held ResponseFiles::read(const Event& event, const CommandEvent& command) {
  Held held{event.process, event.time};
  for (const std::string& argument : command.arguments) {
    if (is_response_file(argument) && held.texts.size() < kMaxFiles) {
      const LookupContext lookup_context{roots_.find(command.root, event.pid), command.uid,
                                         command.gid};
      const std::string path = (argument[1] == '/' ? "" : command.directory + "/") + &argument[1];
      std::optional<std::string>& text = held.texts.emplace_back();
      const Fd file = open_as_target(lookup_context, path);
      if (const auto bytes = file ? try_read(file, 0, kMaxBytes - held.bytes) : std::nullopt) {
        text.emplace(bytes->begin(), bytes->end());
        held.bytes += bytes->size();
      }
    }
  }
  return held;
}

void ResponseFiles::read_ahead(const Event& event) {
  Held held = read(event, std::get<CommandEvent>(event.what));
  if (held.bytes == 0) {
    return;
  }
  const Lock lock(mutex_);
  held_bytes_ += held.bytes;
  held_.push_back(std::move(held));
  for (; held_bytes_ > kMaxHeldBytes || held_.size() > kMaxHeld; held_.pop_front()) {
    held_bytes_ -= held_.front().bytes;
  }
}

void ResponseFiles::expand(const Event& event, CommandEvent& command) {
  if (std::ranges::none_of(command.arguments, is_response_file)) {
    return;
  }
  Texts texts;
  Lock lock(mutex_);
  const auto found = std::ranges::find_if(held_, [&event](const Held& each) {
    return each.process == event.process && each.time == event.time;
  });
  if (found != held_.end()) {
    texts = std::move(found->texts);
    held_bytes_ -= found->bytes;
    held_.erase(found);
  }
  lock.unlock();
  if (texts.empty()) {
    texts = read(event, command).texts;
  }
  auto text = texts.begin();
  for (std::string& argument : std::exchange(command.arguments, {})) {
    const auto own = is_response_file(argument) && text != texts.end() ? text++ : texts.end();
    if (own == texts.end() || !*own) {
      command.arguments.push_back(std::move(argument));
      continue;
    }
    for (Word& word : split_words(**own, false)) {
      command.arguments.push_back(std::move(word.text));
    }
  }
}

}  // namespace phaseprof
