// Storage for hooks that may run inside malloc or a signal handler. It takes no locks, and
// allocates only with mmap.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <new>
#include <span>

namespace phaseprof::instrument {

// Returns zeroed pages, which use no memory until they are written to, or null if mmap fails.
template <typename Item>
Item* reserve(size_t count) {
  void* memory = mmap(nullptr, count * sizeof(Item), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<Item*>(memory);
}

struct Key {
  const void* owner = nullptr;
  uintptr_t item = 0;

  bool operator==(const Key&) const = default;
};

// A lock-free hash table of fixed capacity. Entries are never moved or removed. `Entry` must have
// the members `key` and `next`.
template <typename Entry, size_t kCapacity>
class Registry {
 public:
  bool open() {
    entries_ = reserve<Entry>(kCapacity);
    buckets_ = reserve<std::atomic<Entry*>>(size_t{1} << kBucketBits);
    return entries_ != nullptr && buckets_ != nullptr;
  }

  // Returns the newest entry with this key, or null.
  Entry* find(Key key) const {
    Entry* entry = bucket(key).load(std::memory_order_acquire);
    while (entry != nullptr && entry->key != key) {
      entry = entry->next;
    }
    return entry;
  }

  // Returns null if the table is full.
  Entry* add(const Entry& made) {
    const size_t position = count_.fetch_add(1, std::memory_order_relaxed);
    if (position >= kCapacity) {
      return nullptr;
    }
    auto* entry = new (entries_ + position) Entry(made);
    while (!bucket(made.key).compare_exchange_weak(entry->next, entry)) {
    }
    return entry;
  }

  // The entries, in the order in which they were added.
  std::span<Entry> all() const { return {entries_, std::min(count_.load(), kCapacity)}; }

 private:
  static constexpr int kBucketBits = 16;

  std::atomic<Entry*>& bucket(Key key) const {
    constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
    return buckets_[((reinterpret_cast<uintptr_t>(key.owner) * kMixer ^ key.item) * kMixer) >>
                    (64 - kBucketBits)];
  }

  Entry* entries_ = nullptr;
  std::atomic<Entry*>* buckets_ = nullptr;
  std::atomic<size_t> count_ = 0;
};

}  // namespace phaseprof::instrument
