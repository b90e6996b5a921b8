#include "compiler/frontend/target.hpp"

#include <clang/Basic/Builtins.h>
#include <clang/Basic/MacroBuilder.h>

namespace ingot::compiler {
using namespace clang;
namespace {

class MetalTarget final : public TargetInfo {
 public:
  explicit MetalTarget(const TargetInfo& base) : TargetInfo(base) {
    static constexpr LangASMap kOneAddressSpace = {};
    AddrSpaceMap = &kOneAddressSpace;
    UseAddrSpaceMapMangling = false;
    HasFastHalfType = HalfArgsAndReturns = HasFloat16 = HasFullBFloat16 = true;
    BFloat16Width = BFloat16Align = 16;
    BFloat16Format = &llvm::APFloat::BFloat();
    // A struct that holds a vector keeps its tail padding, as it does where vectors are built in.
    TheCXXABI.set(TargetCXXABI::AppleARM64);
    HasStrictFP = true;  // Or `#pragma float_control` is ignored.
    MaxAtomicPromoteWidth = MaxAtomicInlineWidth = 64;
  }

  void getTargetDefines(const LangOptions& /*language*/, MacroBuilder& builder) const override {
    builder.defineMacro("__METAL__");
    builder.defineMacro("__METAL_MACOS__");
    builder.defineMacro("__HAVE_BFLOAT__");
    builder.defineMacro("__INGOT__");
  }

  [[nodiscard]] bool isAddressSpaceSupersetOf(LangAS outer, LangAS inner) const override {
    return outer == inner || outer == LangAS::Default;
  }

  [[nodiscard]] bool useFP16ConversionIntrinsics() const override { return false; }
  [[nodiscard]] SmallVector<Builtin::InfosShard> getTargetBuiltins() const override { return {}; }
  [[nodiscard]] BuiltinVaListKind getBuiltinVaListKind() const override {
    return CharPtrBuiltinVaList;
  }
  bool validateAsmConstraint(const char*& /*name*/, ConstraintInfo& /*info*/) const override {
    return false;
  }
  [[nodiscard]] std::string_view getClobbers() const override { return ""; }
  [[nodiscard]] ArrayRef<const char*> getGCCRegNames() const override { return {}; }
  [[nodiscard]] ArrayRef<GCCRegAlias> getGCCRegAliases() const override { return {}; }
};

}  // namespace

TargetInfo* create_metal_target(const TargetInfo& base) { return new MetalTarget(base); }

}  // namespace ingot::compiler
