#include <algorithm>
#include <array>
#include <cstring>

#include "classes.hpp"
#include "controls.hpp"

namespace metal_double {
namespace {

using ingot::DType;

constexpr NSInteger kCompileFailure = 3;

struct CompileOptions : Body {
  static constexpr const char* kClass = "MTLCompileOptions";
  NSUInteger language = 0;
  NSInteger math_mode = 2;
  NSInteger math_functions = 0;
  bool logs = false;
  std::vector<std::string> defines;
};

struct Library : Body {
  static constexpr const char* kClass = "MTLLibrary";
  explicit Library(ingot::Library loaded) : library(std::move(loaded)) {}
  ingot::Library library;
};

struct ConstantValues : Body {
  static constexpr const char* kClass = "MTLFunctionConstantValues";
  ingot::FunctionConstants constants;
};

struct Function : Body {
  static constexpr const char* kClass = "MTLFunction";
  explicit Function(ingot::Function found) : function(std::move(found)) {}
  ingot::Function function;
};

void set_constant(ConstantValues& self, const void* value, NSUInteger type, NSUInteger index) {
  // `MTLDataType` has each scalar, followed by its vectors of 2, 3 and 4.
  static const std::map<NSUInteger, DType> kScalars = {
      {3, DType::float32},  {16, DType::float16}, {29, DType::int32}, {33, DType::uint32},
      {37, DType::int16},   {41, DType::uint16},  {45, DType::int8},  {49, DType::uint8},
      {53, DType::boolean}, {81, DType::int64},   {85, DType::uint64}};
  const auto scalar =
      std::ranges::find_if(kScalars, [&](const auto& entry) { return type - entry.first < 4; });
  require(scalar != kScalars.end(), "a function constant has no such type");
  std::vector<std::uint64_t> bits(type - scalar->first + 1);
  const std::size_t bytes = size_of(scalar->second);
  for (std::size_t i = 0; i < bits.size(); ++i)
    std::memcpy(&bits[i], static_cast<const char*>(value) + i * bytes, bytes);
  self.constants.set(index, ingot::ConstantValue::from_bits(scalar->second, bits));
}

Id or_error(Id* error, const auto& create) try {
  return create();
} catch (const ingot::Error& failure) {
  *error = make_error(kCompileFailure, failure.what());
  return nullptr;
}

}  // namespace

Id make_library(Id source, Id options, Id* error) {
  const std::string& text = controls().last_source = body_of<String>(source).text;
  const auto& chosen = body_of<CompileOptions>(options);
  controls().last_source_may_log = chosen.logs;
  require(chosen.language == 0x30002 || chosen.language == 0x40000, "the language is unknown");
  require((chosen.math_mode == 2) == (chosen.math_functions == 0),
          "the math functions do not suit the mode");
  require(text.find("#include <ingot/") == std::string::npos,
          "Apple's compiler lacks Ingot's headers");
  constexpr std::array kModes = {ingot::MathMode::safe, ingot::MathMode::relaxed,
                                 ingot::MathMode::fast};
  const bool is_built_in =
      text.starts_with("#line 1 \"/<ingot>/") || text.starts_with("#line 1 \"transfers.metal");
  return or_error(error, [&] {
    if (const auto words = std::exchange(controls().next_compile_error, std::nullopt)) {
      throw ingot::Error(ingot::ErrorKind::compile_error, *words);
    }
    // No file lies beside this name, so no include can be found.
    return make<Library>(ingot::Library::from_source(
        text, {.name = "/<apple>/program_source",
               .defines = chosen.defines,
               .math = kModes.at(chosen.math_mode),
               .strict = is_built_in || controls().is_strict,
               .language = chosen.language == 0x30002 ? ingot::LanguageVersion::metal_3_2
                                                      : ingot::LanguageVersion::metal_4_0}));
  });
}

Id make_pipeline(Id function) {
  return make<Pipeline>(body_of<Function>(function).function, controls().pipeline_threads);
}

void define_libraries() {
  Define<CompileOptions>()
      .creatable("new")
      .method("setLanguageVersion:",
              [](CompileOptions& self, NSUInteger version) { self.language = version; })
      .method("setEnableLogging:", [](CompileOptions& self, bool logs) { self.logs = logs; })
      .method("setMathMode:", [](CompileOptions& self, NSInteger mode) { self.math_mode = mode; })
      .method("setMathFloatingPointFunctions:",
              [](CompileOptions& self, NSInteger kind) { self.math_functions = kind; })
      .method("setPreprocessorMacros:", [](CompileOptions& self, Id macros) {
        for (const auto& [name, value] : body_of<Dictionary>(macros).entries)
          self.defines.push_back(name + "=" + value);
      });

  Define<ConstantValues>().creatable("new").method(
      "setConstantValue:type:atIndex:",
      [](ConstantValues& self, const void* value, NSUInteger type, NSUInteger index) {
        set_constant(self, value, type, index);
      });

  Define<Library>(Lifetime::lasting)
      .method("newFunctionWithName:constantValues:error:",
              [](Library& self, Id name, Id values, Id* error) {
                return or_error(error, [&] {
                  return make<Function>(self.library.function(
                      body_of<String>(name).text, body_of<ConstantValues>(values).constants));
                });
              });

  [[maybe_unused]] const Define<Function> functions;
  Define<Pipeline>(Lifetime::lasting).method("maxTotalThreadsPerThreadgroup", [](Pipeline& self) {
    return self.most_threads;
  });
}

}  // namespace metal_double
