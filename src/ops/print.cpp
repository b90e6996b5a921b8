#include "ingot/print.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <locale>
#include <ostream>
#include <sstream>
#include <vector>

#include "ingot/ops/views.hpp"
#include "ops/checks.hpp"
#include "runtime/command.hpp"
#include "support/access.hpp"

namespace ingot {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t kMostShownWhole = 1000;
constexpr std::int64_t kEdge = 3;
constexpr std::size_t kLineWidth = 80;
constexpr std::string_view kOpening = "array(";

bool is_elided(const Array& x, std::size_t axis) {
  return x.size() > kMostShownWhole && x.shape()[axis] > 2 * kEdge;
}

/// The elements to show, in order. An elided axis becomes two: which end, and the place there.
Array shown_elements(const Stream& stream, const Array& x) {
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> strides;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (is_elided(x, axis)) {
      lengths.push_back(2);
      strides.push_back((x.shape()[axis] - kEdge) * x.strides()[axis]);
    }
    lengths.push_back(is_elided(x, axis) ? kEdge : x.shape()[axis]);
    strides.push_back(x.strides()[axis]);
  }
  // Reading a strided view would download all that lies between its elements.
  return contiguous(stream,
                    Array::strided(x.buffer(), x.dtype(), lengths, strides, x.byte_offset()));
}

float rounded(float value, DType dtype) {
  if (dtype == DType::float16) return static_cast<float>(Float16(value));
  return dtype == DType::bfloat16 ? static_cast<float>(BFloat16(value)) : value;
}

std::string spell_float(float value, int decimals, bool scientific) {
  if (!std::isfinite(value)) return std::isnan(value) ? "nan" : fmt::format("{}", value);
  return scientific ? fmt::format("{:#.{}e}", value, decimals)
                    : fmt::format("{:#.{}f}", value, decimals);
}

/// As many as tell the value from its dtype's others, up to 8.
int needed_decimals(float value, DType dtype, bool scientific) {
  constexpr int kMostDecimals = 8;
  if (!std::isfinite(value)) return 0;
  for (int decimals = 0; decimals < kMostDecimals; ++decimals) {
    // macOS 15 has no `std::from_chars` for floats.
    std::istringstream text(spell_float(value, decimals, scientific));
    text.imbue(std::locale::classic());
    float parsed = 0;
    text >> parsed;
    if (rounded(parsed, dtype) == value) return decimals;
  }
  return kMostDecimals;
}

bool wants_exponents(const std::vector<float>& values) {
  float least = std::numeric_limits<float>::infinity();
  float greatest = 0;
  for (const float value : values) {
    if (value == 0 || !std::isfinite(value)) continue;
    least = std::min(least, std::abs(value));
    greatest = std::max(greatest, std::abs(value));
  }
  return greatest >= 1e8f || least < 1e-4f || greatest / least > 1e3f;
}

/// The decimal points line up once the words are aligned on the right.
Words spell_floats(const std::vector<float>& values, DType dtype) {
  const bool scientific = wants_exponents(values);
  int most = 0;
  for (const float value : values) most = std::max(most, needed_decimals(value, dtype, scientific));
  Words words;
  for (const float value : values) {
    const int decimals =
        scientific || !std::isfinite(value) ? most : needed_decimals(value, dtype, false);
    words.push_back(spell_float(value, decimals, scientific).append(most - decimals, ' '));
  }
  return words;
}

template <Element T>
Words spell_exactly(const Stream& stream, const Array& x) {
  Words words;
  for (const T value : stream.read<T>(x)) words.push_back(fmt::format("{}", value));
  return words;
}

Words spell(const Stream& stream, const Array& x) {
  if (is_float(x.dtype())) return spell_floats(stream.read<float>(x), x.dtype());
  if (x.dtype() == DType::boolean) return spell_exactly<bool>(stream, x);
  if (x.dtype() == DType::uint64) return spell_exactly<std::uint64_t>(stream, x);
  return spell_exactly<std::int64_t>(stream, x);
}

class Printer {
 public:
  Printer(const Array& x, Words words) : x_(x), words_(std::move(words)) {
    for (const std::string& word : words_) width_ = std::max(width_, word.size());
  }

  std::string print() && {
    if (x_.empty()) {
      text_ += "[]";
    } else {
      add_block(0);
    }
    const std::string description =
        fmt::format("shape={}, dtype={})", to_string(x_.shape()), to_string(x_.dtype()));
    separate(description.size(), 0);
    return text_ + description;
  }

 private:
  void add_block(std::size_t axis) {
    if (axis == x_.rank()) {
      text_ += fmt::format("{:>{}}", words_[next_++], width_);
      return;
    }
    const bool elided = is_elided(x_, axis);
    const std::int64_t entries = elided ? 2 * kEdge + 1 : x_.shape()[axis];
    text_ += '[';
    for (std::int64_t entry = 0; entry < entries; ++entry) {
      if (entry > 0 && axis + 1 == x_.rank()) {
        separate(width_ + x_.rank() + 1, x_.rank());
      } else if (entry > 0) {
        text_ += ',';
        start_line(x_.rank() - axis - 1, axis + 1);
      }
      if (elided && entry == kEdge) {
        text_ += "...";
      } else {
        add_block(axis + 1);
      }
    }
    text_ += ']';
  }

  /// A comma, and then a space or, if this line lacks the room, a new one.
  void separate(std::size_t room, std::size_t depth) {
    text_ += ',';
    if (text_.size() - line_start_ + 1 + room > kLineWidth) return start_line(1, depth);
    text_ += ' ';
  }

  void start_line(std::size_t breaks, std::size_t depth) {
    line_start_ = text_.append(breaks, '\n').size();
    text_.append(kOpening.size() + depth, ' ');
  }

  const Array& x_;
  Words words_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
  std::string text_{kOpening};
  std::size_t line_start_ = 0;
};

}  // namespace

std::string to_string(const Stream& stream, const Array& x) {
  detail::check_device("to_string", stream, x);
  return Printer(x, spell(stream, shown_elements(stream, x))).print();
}

std::ostream& operator<<(std::ostream& out, const Array& x) {
  const Stream stream = x.device().new_stream();
  // Printing a captured array is no work of a function that is being traced.
  const detail::RecordingScope untraced(detail::state_of(stream), nullptr);
  return out << to_string(stream, x);
}

}  // namespace ingot
