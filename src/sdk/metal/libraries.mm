#include "sdk/metal/container.hpp"

#include <cstring>
#include "sdk/metal/objects.hpp"

using namespace ingot;
using namespace ingot::sdk;

NSErrorDomain const MTLLibraryErrorDomain = @"MTLLibraryErrorDomain";

namespace {

/// A vector of `n` follows its scalar at a distance of `n - 1`.
constexpr auto kScalarTypes = std::to_array<std::pair<MTLDataType, DType>>({
    {MTLDataTypeFloat, DType::float32},
    {MTLDataTypeHalf, DType::float16},
    {MTLDataTypeInt, DType::int32},
    {MTLDataTypeUInt, DType::uint32},
    {MTLDataTypeShort, DType::int16},
    {MTLDataTypeUShort, DType::uint16},
    {MTLDataTypeChar, DType::int8},
    {MTLDataTypeUChar, DType::uint8},
    {MTLDataTypeBool, DType::boolean},
    {MTLDataTypeLong, DType::int64},
    {MTLDataTypeULong, DType::uint64},
    {MTLDataTypeBFloat, DType::bfloat16},
});

LibraryOptions options_from(MTLCompileOptions* given) {
  LibraryOptions options{.name = "program_source"};
  if (given == nil) return options;
  for (NSString* name in given.preprocessorMacros) {
    options.defines.push_back(
        fmt::format("{}={}", text_of(name), text_of(given.preprocessorMacros[name].description)));
  }
  // The order is part of the key under which compiled code is cached.
  std::ranges::sort(options.defines);
  options.strict = given.ingotStrict;
  if (given.mathMode == MTLMathModeRelaxed) options.math = MathMode::relaxed;
  if (given.mathMode == MTLMathModeSafe ||
      given.mathFloatingPointFunctions == MTLMathFloatingPointFunctionsPrecise)
    options.math = MathMode::safe;
  options.language = given.languageVersion < MTLLanguageVersion4_0 ? LanguageVersion::metal_3_2
                                                                   : LanguageVersion::metal_4_0;
  return options;
}

MTLLibraryError code_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::unknown_function: return MTLLibraryErrorFunctionNotFound;
    case ErrorKind::invalid_library:
    case ErrorKind::unsupported_version: return MTLLibraryErrorUnsupported;
    case ErrorKind::compiler_failure:
    case ErrorKind::internal: return MTLLibraryErrorInternal;
    default: return MTLLibraryErrorCompileFailure;
  }
}

}  // namespace

namespace ingot::sdk {

std::optional<ConstantType> value_type_of(MTLDataType type) {
  for (const auto& [first, scalar] : kScalarTypes) {
    if (type >= first && type < first + 4)
      return ConstantType{scalar, static_cast<std::uint32_t>(type - first + 1)};
  }
  return std::nullopt;
}

MTLDataType data_type_of(ConstantType type) {
  const auto* found =
      std::ranges::find(kScalarTypes, type.scalar, &std::pair<MTLDataType, DType>::second);
  return static_cast<MTLDataType>(found->first + type.components - 1);
}

bool try_to_compile(NSError** error, const std::function<void()>& work) {
  if (error != nullptr) *error = nil;
  try {
    work();
    return true;
  } catch (const Error& failure) {
    set_error(error, MTLLibraryErrorDomain, code_for(failure.kind()), failure.what());
    return false;
  }
}

}  // namespace ingot::sdk

@implementation MTLCompileOptions
- (instancetype)init {
  self = [super init];
  _mathMode = MTLMathModeFast;
  _languageVersion = MTLLanguageVersion4_0;
  return self;
}

- (id)copyWithZone:(NSZone*)zone {
  MTLCompileOptions* copy = [MTLCompileOptions new];
  copy.preprocessorMacros = _preprocessorMacros;
  copy.mathMode = _mathMode;
  copy.mathFloatingPointFunctions = _mathFloatingPointFunctions;
  copy.languageVersion = _languageVersion;
  copy.optimizationLevel = _optimizationLevel;
  copy.enableLogging = _enableLogging;
  copy.preserveInvariance = _preserveInvariance;
  copy.ingotStrict = _ingotStrict;
  return copy;
}

- (BOOL)fastMathEnabled {
  return _mathMode != MTLMathModeSafe;
}

- (void)setFastMathEnabled:(BOOL)enabled {
  _mathMode = enabled ? MTLMathModeFast : MTLMathModeSafe;
  _mathFloatingPointFunctions =
      enabled ? MTLMathFloatingPointFunctionsFast : MTLMathFloatingPointFunctionsPrecise;
}
@end

@implementation MTLFunctionConstantValues {
 @public
  FunctionConstants values_;
  std::optional<Error> failure_;  ///< For when a function is made, where it can be returned.
}

- (void)set:(const void*)bytes
       type:(MTLDataType)type
       with:(const std::function<void(const ConstantValue&)>&)store {
  try {
    const std::optional<ConstantType> known = value_type_of(type);
    if (!known)
      throw Error(ErrorKind::invalid_constant,
                  fmt::format("no function constant has the data type {}", NSUInteger{type}));
    const std::size_t each = size_of(known->scalar);
    std::vector<std::uint64_t> bits(known->components);
    for (std::size_t at = 0; at < bits.size(); ++at) {
      std::memcpy(&bits[at], static_cast<const std::byte*>(bytes) + at * each, each);
      if (known->scalar == DType::boolean) bits[at] = bits[at] != 0;
    }
    store(ConstantValue::from_bits(known->scalar, bits));
  } catch (const Error& error) {
    failure_ = error;
  }
}

- (void)setConstantValue:(const void*)value type:(MTLDataType)type atIndex:(NSUInteger)index {
  [self set:value
       type:type
       with:[&](const ConstantValue& typed) {
         values_.set(std::min<NSUInteger>(index, UINT32_MAX), typed);
       }];
}

- (void)setConstantValue:(const void*)value type:(MTLDataType)type withName:(NSString*)name {
  [self set:value
       type:type
       with:[&](const ConstantValue& typed) { values_.set(text_of(name), typed); }];
}

- (void)setConstantValues:(const void*)values type:(MTLDataType)type withRange:(NSRange)range {
  const ConstantType known = value_type_of(type).value_or(ConstantType());
  const std::size_t stride = size_of(known.scalar) * std::bit_ceil(known.components);
  for (NSUInteger each = 0; each < range.length; ++each) {
    [self setConstantValue:static_cast<const std::byte*>(values) + each * stride
                      type:type
                   atIndex:range.location + each];
  }
}

- (void)reset {
  values_ = {};
  failure_.reset();
}

- (id)copyWithZone:(NSZone*)zone {
  MTLFunctionConstantValues* copy = [MTLFunctionConstantValues new];
  copy->values_ = values_;
  copy->failure_ = failure_;
  return copy;
}
@end

@implementation MTLFunctionConstant
- (instancetype)initWithConstant:(const ConstantInfo&)constant {
  self = [super init];
  _name = make_string(constant.name);
  _type = data_type_of(constant.type);
  _index = constant.index;
  _required = !constant.optional;
  return self;
}
@end

@implementation MTLFunctionDescriptor
+ (MTLFunctionDescriptor*)functionDescriptor {
  return [self new];
}
@end

@implementation IngotMTLFunction {
  std::optional<Library> library_;
  FunctionConstants constants_;
  std::optional<Function> function_;
}
@synthesize name = name_;

- (instancetype)initIn:(const Library&)library descriptor:(MTLFunctionDescriptor*)descriptor {
  self = [super init];
  if (MTLFunctionConstantValues* given = descriptor.constantValues) {
    if (given->failure_) throw Error(*given->failure_);
    constants_ = given->values_;
  }
  library_ = library;
  function_ = library.function(text_of(descriptor.name), constants_);
  name_ = descriptor.specializedName ?: descriptor.name;
  return self;
}

- (Function)compiled {
  try {
    (void)function_->usage();
    return *function_;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::missing_constant) throw;
    // Shipped programs set only some of the constants that a kernel reads, and count on zeros.
    FunctionConstants completed = constants_;
    bool has_any = false;
    for (const ConstantInfo& constant : function_->info().constants) {
      const bool is_set = constants_.find(constant.index, constant.name) != nullptr;
      has_any |= is_set;
      if (is_set || constant.optional) continue;
      const std::vector<std::uint64_t> zeros(constant.type.components);
      completed.set(constant.index, ConstantValue::from_bits(constant.type.scalar, zeros));
    }
    if (!has_any || validates()) throw;
    return library_->function(function_->name(), completed);
  }
}

- (MTLFunctionType)functionType {
  return MTLFunctionTypeKernel;
}

- (NSDictionary<NSString*, MTLFunctionConstant*>*)functionConstantsDictionary {
  NSMutableDictionary* constants = [NSMutableDictionary dictionary];
  try_to("list a function's constants", [&] {
    for (const ConstantInfo& constant : function_->info().constants) {
      constants[make_string(constant.name)] =
          [[MTLFunctionConstant alloc] initWithConstant:constant];
    }
  });
  return constants;
}

- (id<MTLArgumentEncoder>)newArgumentEncoderWithBufferIndex:(NSUInteger)index {
  id<MTLArgumentEncoder> encoder = nil;
  try_to("make an argument encoder", [&] {
    for (const ArgumentInfo& argument : function_->info().arguments) {
      if (argument.index == index && !argument.members.empty())
        encoder = [[IngotMTLArgumentEncoder alloc] initWithArgument:argument];
    }
    if (encoder == nil)
      throw Error(
          ErrorKind::invalid_argument,
          fmt::format("kernel '{}' has no argument buffer at index {}", function_->name(), index));
  });
  return encoder;
}
@end

@implementation IngotMTLLibrary {
  std::vector<Library> units_;
}

- (instancetype)initWithSource:(NSString*)source
                       options:(MTLCompileOptions*)options
                         error:(NSError**)error {
  self = [super init];
  const std::string_view text = text_of(source);
  return try_to_compile(error,
                        [&] {
                          units_.push_back(Library::from_source(text.empty() ? "\n" : text,
                                                                options_from(options)));
                        })
             ? self
             : nil;
}

- (instancetype)initWithBytes:(std::string_view)bytes
                         name:(std::string_view)name
                        error:(NSError**)error {
  self = [super init];
  const bool is_loaded = try_to_compile(error, [&] {
    for (const std::string_view unit : unpack_units(name, bytes))
      units_.push_back(Library::from_precompiled(std::as_bytes(std::span(unit))));
  });
  return is_loaded ? self : nil;
}

- (NSArray<NSString*>*)functionNames {
  NSMutableArray* names = [NSMutableArray array];
  for (const Library& unit : units_) {
    for (const std::string& name : unit.kernel_names()) [names addObject:make_string(name)];
  }
  return names;
}

- (id<MTLFunction>)newFunctionWithDescriptor:(MTLFunctionDescriptor*)descriptor
                                       error:(NSError**)error {
  IngotMTLFunction* made = nil;
  try_to_compile(error, [&] {
    const std::string_view name = text_of(descriptor.name);
    const auto unit = std::ranges::find_if(units_, [&](const Library& each) {
      return std::ranges::find(each.kernel_names(), name) != each.kernel_names().end();
    });
    if (unit == units_.end() && units_.size() != 1)
      throw Error(ErrorKind::unknown_function,
                  fmt::format("the library has no kernel named '{}'", name));
    // A library of one source can suggest other names.
    made = [[IngotMTLFunction alloc] initIn:unit != units_.end() ? *unit : units_.front()
                                 descriptor:descriptor];
  });
  return made;
}

- (id<MTLFunction>)newFunctionWithName:(NSString*)name
                        constantValues:(MTLFunctionConstantValues*)values
                                 error:(NSError**)error {
  MTLFunctionDescriptor* descriptor = [MTLFunctionDescriptor new];
  descriptor.name = name;
  descriptor.constantValues = values;
  return [self newFunctionWithDescriptor:descriptor error:error];
}

- (id<MTLFunction>)newFunctionWithName:(NSString*)name {
  return [self newFunctionWithName:name constantValues:nil error:nullptr];
}

- (void)newFunctionWithName:(NSString*)name
             constantValues:(MTLFunctionConstantValues*)values
          completionHandler:(void (^)(id<MTLFunction>, NSError*))handler {
  NSError* error = nil;
  id<MTLFunction> function = [self newFunctionWithName:name constantValues:values error:&error];
  in_background(^{
    handler(function, error);
  });
}
@end
