/* Phases of your own program, for phaseprof. C99 or C++11, with gcc or clang.
 *
 *   PHASEPROF_MARK("parse");    ends the process's current phase and starts "parse"
 *   PHASEPROF_END_MARK();       ends the process's current phase
 *   PHASEPROF_SCOPE("emit");    a phase of this thread, until the enclosing block is left
 *
 * Each is one nop, and a note in the binary that says where the nop is. There is nothing to
 * link, the notes survive `strip`, and `phaseprof record` finds them by itself. A name must be a
 * string literal. With PHASEPROF_DISABLE defined, or on anything but x86-64 or arm64 ELF, the
 * macros do nothing.
 */
#ifndef PHASEPROF_H
#define PHASEPROF_H

#if (defined(__x86_64__) || defined(__aarch64__)) && defined(__ELF__) && defined(__GNUC__) && \
    !defined(PHASEPROF_DISABLE)

/* A note holds the nop's address and the name. The "?" flag puts it into its function's section
 * group, so that the linker drops both together. The name goes in by a basic asm statement, where
 * `%` and braces are plain text. */
#define PHASEPROF_SITE_(kind, quoted_name)              \
  __asm__ __volatile__("" ::: "memory");                \
  __asm__ __volatile__(                                 \
      "990: nop\n"                                      \
      ".pushsection .note.phaseprof, \"?\", \"note\"\n" \
      ".balign 4\n"                                     \
      ".4byte 992f - 991f, 994f - 993f, " #kind         \
      "\n"                                              \
      "991: .asciz \"phaseprof\"\n"                     \
      "992: .balign 4\n"                                \
      "993: .8byte 990b\n"                              \
      ".asciz " quoted_name                             \
      "\n"                                              \
      "994: .balign 4\n"                                \
      ".popsection\n");                                 \
  __asm__ __volatile__("" ::: "memory")

#define PHASEPROF_QUOTE_(name) #name
#define PHASEPROF_JOIN_(left, right) left##right
#define PHASEPROF_GUARD_(number) PHASEPROF_JOIN_(phaseprof_scope_, number)

static inline __attribute__((always_inline, unused, no_instrument_function)) void
phaseprof_end_scope_(const char* guard) {
  (void)guard;
  PHASEPROF_SITE_(4, "\"\"");
}

#define PHASEPROF_MARK(name)                    \
  do {                                          \
    PHASEPROF_SITE_(1, PHASEPROF_QUOTE_(name)); \
  } while (0)

#define PHASEPROF_END_MARK()    \
  do {                          \
    PHASEPROF_SITE_(2, "\"\""); \
  } while (0)

#define PHASEPROF_SCOPE(name)                                                         \
  __attribute__((cleanup(phaseprof_end_scope_), unused)) const char PHASEPROF_GUARD_( \
      __COUNTER__) = __extension__({                                                  \
    PHASEPROF_SITE_(3, PHASEPROF_QUOTE_(name));                                       \
    '\0';                                                                             \
  })

#else

#define PHASEPROF_MARK(name) ((void)0)
#define PHASEPROF_END_MARK() ((void)0)
#define PHASEPROF_SCOPE(name) ((void)0)

#endif
#endif
