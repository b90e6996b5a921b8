#include <iconv.h>

#include "classes.hpp"

namespace metal_double {
namespace {

struct Error : Body {
  static constexpr const char* kClass = "NSError";
  Error(NSInteger number, std::string words) : code(number), text(std::move(words)) {}
  NSInteger code;
  std::string text;
};

struct Array : Body {
  static constexpr const char* kClass = "NSArray";
  explicit Array(Id element) : only(element) {}
  Strong<Device> only;
};

bool is_utf8(std::string text) {
  iconv_t converter = iconv_open("UTF-32", "UTF-8");
  std::string wide(4 * text.size() + 4, '\0');
  char* from = text.data();
  char* to = wide.data();
  std::size_t unread = text.size();
  std::size_t room = wide.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  return unread == 0;
}

}  // namespace

Id make_error(NSInteger code, const std::string& text) {
  return autorelease(make<Error>(code, text));
}

Id make_array(Id only_element) { return make<Array>(only_element); }

void define_foundation() {
  Define<String>()
      .creatable("alloc")
      .method(
          "initWithBytes:length:encoding:",
          [](Id self, const void* bytes, NSUInteger length, NSUInteger encoding) -> Id {
            require(encoding == 4, "the encoding is not UTF-8");
            if (is_utf8(body_of<String>(self).text.assign(static_cast<const char*>(bytes), length)))
              return self;
            release(self);
            return nullptr;
          })
      .method("UTF8String", [](String& self) { return self.text.c_str(); });

  Define<Dictionary>().creatable("new").method(
      "setObject:forKey:", [](Dictionary& self, Id value, Id key) {
        self.entries[body_of<String>(key).text] = body_of<String>(value).text;
      });

  Define<Error>()
      .method("code", [](Error& self) { return self.code; })
      .method("localizedDescription",
              [](Error& self) { return autorelease(make<String>(self.text)); });

  Define<Array>()
      .method("count", [](Array& /*self*/) { return NSUInteger{1}; })
      .method("objectAtIndex:", [](Array& self, NSUInteger index) {
        require(index == 0, "an index is beyond an array");
        return self.only.id();
      });
}

}  // namespace metal_double
