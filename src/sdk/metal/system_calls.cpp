// A system call on guarded pages fails where the program's own access would fault and go on. These
// take the place of the C library's functions, and open the pages first. They are declared here
// alone, since the C library's headers may define them inline.
#include <dlfcn.h>

#include <cstddef>
#include <span>

#include "sdk/metal/guards.hpp"

namespace {

struct Piece {
  void* start;
  std::size_t bytes;
};

using ingot::sdk::admit_access;
using std::size_t;

void admit_pieces(const Piece* pieces, int count, bool writes) {
  if (pieces == nullptr || count < 0) return;
  for (const Piece& piece : std::span(pieces, count))
    admit_access(piece.start, piece.bytes, writes);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists of parameters and of names.
#define INGOT_INTERPOSE(name, parameters, arguments, admit)                                   \
  extern "C" [[gnu::visibility("default")]] long interposed_##name parameters __asm__(#name); \
  long interposed_##name parameters {                                                         \
    static auto* const next =                                                                 \
        reinterpret_cast<decltype(&interposed_##name)>(dlsym(RTLD_NEXT, #name));              \
    admit;                                                                                    \
    return next arguments;                                                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define INGOT_PLAIN(name, writes)                                                  \
  INGOT_INTERPOSE(name, (int file, void* data, size_t bytes), (file, data, bytes), \
                  admit_access(data, bytes, writes))
#define INGOT_WITH_MORE(name, writes)                                    \
  INGOT_INTERPOSE(name, (int file, void* data, size_t bytes, long more), \
                  (file, data, bytes, more), admit_access(data, bytes, writes))
#define INGOT_IN_PIECES(name, writes)                                                     \
  INGOT_INTERPOSE(name, (int file, const void* pieces, int count), (file, pieces, count), \
                  admit_pieces(static_cast<const Piece*>(pieces), count, writes))
#define INGOT_BUFFERED(name, writes)                                         \
  INGOT_INTERPOSE(name, (void* data, size_t each, size_t count, void* file), \
                  (data, each, count, file), admit_access(data, (each) * (count), writes))

INGOT_PLAIN(read, true)
INGOT_PLAIN(write, false)
INGOT_WITH_MORE(pread, true)
INGOT_WITH_MORE(pread64, true)
INGOT_WITH_MORE(pwrite, false)
INGOT_WITH_MORE(pwrite64, false)
INGOT_WITH_MORE(recv, true)
INGOT_WITH_MORE(send, false)
INGOT_IN_PIECES(readv, true)
INGOT_IN_PIECES(writev, false)
INGOT_BUFFERED(fread, true)
INGOT_BUFFERED(fwrite, false)
