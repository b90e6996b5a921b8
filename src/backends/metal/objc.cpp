#include "backends/metal/objc.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <optional>

#include "support/fail.hpp"
#include "support/lazy.hpp"
#include "support/platform.hpp"

namespace ingot::backend::metal {
namespace {

using detail::fail;

std::optional<Runtime> load_runtime() {
  if (!detail::load_metal_frameworks()) return std::nullopt;
  Runtime table{};
#define INGOT_RESOLVE(name, symbol, ...)                                             \
  table.name = reinterpret_cast<decltype(table.name)>(dlsym(RTLD_DEFAULT, #symbol)); \
  if (table.name == nullptr) return std::nullopt;
  INGOT_OBJC_SYMBOLS(INGOT_RESOLVE)
#undef INGOT_RESOLVE
  return table;
}

const std::optional<Runtime>& loaded_runtime() {
  return detail::process_wide([] { return load_runtime(); });
}

/// Drops offsets, qualifiers and the names of structs.
std::string bare_types(std::string_view encoding) {
  std::string types;
  for (std::size_t at = 0; at < encoding.size(); ++at) {
    if (std::string_view("0123456789rnNoORV").find(encoding[at]) != std::string_view::npos)
      continue;
    types += encoding[at];
    if (encoding[at] == '{') at = std::min(encoding.find('=', at), encoding.size());
  }
  return types;
}

}  // namespace

bool has_metal() { return loaded_runtime().has_value(); }

const Runtime& runtime() { return *loaded_runtime(); }

bool should_check_types() {
  return detail::process_wide([] {
    const char* setting = std::getenv("INGOT_METAL_CHECK_TYPES");
    return setting != nullptr && std::string_view(setting) == "1";
  });
}

void check_types(Id receiver_class, Selector selector, std::string_view name,
                 std::string_view ours) {
  // Metal's debugging layers forward some calls, and so declare nothing for them.
  void* method = runtime().find_method(receiver_class, selector);
  if (method == nullptr) return;
  if (const std::string theirs = bare_types(runtime().method_types(method)); theirs != ours) {
    fail(ErrorKind::internal, "'{}' has the types {}, but was called with {}", name, theirs, ours);
  }
}

void refuse_nil(std::string_view name) {
  fail(ErrorKind::device_failure, "Metal gave no object on which to call '{}'", name);
}

}  // namespace ingot::backend::metal
