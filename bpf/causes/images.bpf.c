// Finds which compilers' files a process has mapped, and where.
//
// The mapping of the sampled program counter is not enough: clang's subject is found through
// libLLVM, in which it may not be sampled for a long time. bpf_find_vma() works only once in an
// interrupt, and Linux has an iterator over mappings only from 6.7. So this walks the process's
// tree of mappings itself. That is a maple tree: a B-tree in which slot N of a node covers the
// addresses up to pivot N. No lock is taken. A walk that meets a change may miss a file, which the
// next walk finds, and cannot invent one, as the file's identity must match.
#include "images.bpf.h"

#include "../files.bpf.h"

#define VM_EXEC 4
#define NODE_BYTES 256
#define LEAF_SLOTS 16
#define BRANCH_SLOTS 10
#define MAX_TREE_HEIGHT 6
// A compiler has a few hundred mappings, and each leaf holds about a dozen.
#define MAX_LEAVES 256

struct mapping_walk {
  __u64 node[NODE_BYTES / sizeof(__u64)];
  __u64 root;
  __u64 address;  // The next leaf is the one that covers this.
  __u64 last;     // The last address that the node covers.
  __u64 next_node;
  __u64 is_at_leaf;
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct mapping_walk);
} mapping_walks SEC(".maps");

static __always_inline struct mapping_walk* find_walk(void) {
  __u32 zero = 0;
  return bpf_map_lookup_elem(&mapping_walks, &zero);
}

__weak __noinline int look_at_mapping(__u64 mapping_address) {
  struct vm_area_struct* mapping = (void*)mapping_address;
  struct cause_scratch* scratch = find_cause_scratch();
  if (scratch == NULL || (KERNEL_READ(mapping, vm_flags) & VM_EXEC) == 0) {
    return 0;
  }
  struct inode* inode = KERNEL_READ(mapping, vm_file, f_inode);
  struct pp_compiler_key key = {change_time(inode), KERNEL_READ(inode, i_size),
                                (__u32)KERNEL_READ(inode, i_ino)};
  struct pp_compiler* compiler = bpf_map_lookup_elem(&compilers, &key);
  if (compiler == NULL ||
      KERNEL_READ(mapping, vm_pgoff) * settings.page_bytes != compiler->code_offset) {
    return 0;
  }
  __u64 bias = KERNEL_READ(mapping, vm_start) - compiler->code_address;
  for (int part = 0; part < PP_COMPILER_PARTS; part++) {
    // The lowest mapping wins, which is the program's own if it is also in a library.
    if ((compiler->parts & 1 << part) != 0 && scratch->images[part].key[1] == 0) {
      scratch->images[part] = (struct compiler_image){{key.change_time, key.size, key.inode}, bias};
    }
  }
  return 0;
}

// Reads `next_node`, and goes on to its child that covers `address`. Returns 1 when it cannot.
static long descend(void) {
  struct mapping_walk* walk = find_walk();
  if (walk == NULL) {
    return 1;
  }
  // The low bits of a pointer to a node hold the node's type.
  __u64 type = walk->next_node >> 3 & 15;
  void* node = (void*)(walk->next_node & ~(NODE_BYTES - 1ULL));
  if (bpf_probe_read_kernel(walk->node, NODE_BYTES, node) != 0 || type != maple_arange_64) {
    walk->is_at_leaf = type == maple_leaf_64;
    return 1;
  }
  const __u64* pivots = &walk->node[1];
  const __u64* slots = &walk->node[BRANCH_SLOTS];
  for (int at = 0; at < BRANCH_SLOTS - 1; at++) {
    if (pivots[at] == 0 || walk->address <= pivots[at]) {
      walk->last = pivots[at] != 0 ? pivots[at] : walk->last;
      walk->next_node = slots[at];
      return 0;
    }
  }
  walk->next_node = slots[BRANCH_SLOTS - 1];
  return 0;
}

static long visit_leaf(void) {
  struct mapping_walk* walk = find_walk();
  if (walk == NULL) {
    return 1;
  }
  walk->next_node = walk->root;
  walk->last = ~0ULL;
  walk->is_at_leaf = 0;
  bpf_loop(MAX_TREE_HEIGHT, descend, NULL, 0);
  if (!walk->is_at_leaf) {
    return 1;
  }
  for (int at = 0; at < LEAF_SLOTS; at++) {
    if (walk->node[LEAF_SLOTS + at] != 0) {
      look_at_mapping(walk->node[LEAF_SLOTS + at]);
    }
    if (at < LEAF_SLOTS - 1 && walk->node[1 + at] >= walk->last) {
      break;
    }
  }
  walk->address = walk->last + 1;
  return walk->address == 0;
}

__weak __noinline int find_compiler_images(__u64 memory_address) {
  struct mm_struct* memory = (void*)memory_address;
  struct mapping_walk* walk = find_walk();
  struct cause_scratch* scratch = find_cause_scratch();
  if (walk == NULL || scratch == NULL) {
    return 0;
  }
  __builtin_memset(scratch->images, 0, sizeof(scratch->images));
  walk->root = (__u64)KERNEL_READ(memory, mm_mt.ma_root);
  walk->address = 0;
  bpf_loop(MAX_LEAVES, visit_leaf, NULL, 0);
  return 0;
}
