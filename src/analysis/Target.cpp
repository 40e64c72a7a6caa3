#include "analysis/Target.h"

#include "compat/IR.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold {
namespace {

/// The widest operations that are inline. LLVM tells only its back ends.
struct InlineWidths {
  unsigned Product;
  unsigned CheckedProduct;
  unsigned Quotient;
};

} // namespace

static bool hasOnlyThumb1(const Triple &Target) {
  return is_contained({Triple::NoSubArch, Triple::ARMSubArch_v4t,
                       Triple::ARMSubArch_v5, Triple::ARMSubArch_v5te,
                       Triple::ARMSubArch_v6, Triple::ARMSubArch_v6k,
                       Triple::ARMSubArch_v6m, Triple::ARMSubArch_v8m_baseline},
                      Target.getSubArch());
}

static InlineWidths inlineWidthsOf(const Function &F) {
  Triple Target = tripleOf(*F.getParent());
  StringRef Features = F.getFnAttribute("target-features").getValueAsString();
  auto Has = [&](StringRef Name) {
    return is_contained(split(Features, ','), Name);
  };
  unsigned Word = F.getDataLayout().getPointerSizeInBits();
  if (Target.getArch() == Triple::UnknownArch ||
      Target.getArch() == Triple::x86_64 || Target.isAArch64() ||
      Target.isPPC64() || Target.isSystemZ() || Target.isLoongArch64())
    return {64, 64, 64};
  if (Target.getArch() == Triple::x86)
    return {64, 64, 32};
  if (Target.isARM() || Target.isThumb()) {
    bool Thumb =
        Has("+thumb-mode") || (Target.isThumb() && !Has("-thumb-mode"));
    unsigned Quotient = Has(Thumb ? "+hwdiv" : "+hwdiv-arm") ? 32 : 0;
    if (Thumb && hasOnlyThumb1(Target))
      return {32, 0, Quotient};
    return {64, 64, Quotient};
  }
  if (Target.isRISCV() && !Features.empty()) {
    if (!Has("+m") && !Has("+zmmul"))
      return {0, 0, 0};
    return {64, 64, Has("+m") ? Word : 0};
  }
  if (Target.isWasm())
    return {64, 0, 64};
  if (Target.isMIPS() || Target.isPPC32())
    return {64, 0, 0};
  if (Word < 32 || Target.getArch() == Triple::lanai)
    return {0, 0, 0};
  return {Word, 0, 0};
}

bool hasMultiplier(const Function &F) { return inlineWidthsOf(F).Product != 0; }

bool multipliesInline(const Function &F, unsigned Bits, bool Checked) {
  InlineWidths Widths = inlineWidthsOf(F);
  return Bits <= (Checked ? Widths.CheckedProduct : Widths.Product);
}

bool dividesInline(const Function &F, unsigned Bits, bool ByConstant) {
  InlineWidths Widths = inlineWidthsOf(F);
  // A constant divisor becomes a product of twice the width, unless every byte
  // counts.
  return Bits <= Widths.Quotient ||
         (ByConstant && !F.hasMinSize() && 2 * Bits <= Widths.CheckedProduct);
}

/// Whether a product with \p S is a shift, perhaps with a negation.
static bool isShift(const SCEV *S) {
  const auto *Constant = dyn_cast<SCEVConstant>(S);
  return Constant && Constant->getAPInt().abs().isPowerOf2();
}

bool expandsInline(const Function &F, const SCEV &S) {
  return !SCEVExprContains(&S, [&](const SCEV *Part) {
    if (!isa<SCEVMulExpr, SCEVUDivExpr>(Part))
      return false;
    unsigned Bits = Part->getType()->getIntegerBitWidth();
    ArrayRef<const SCEV *> Operands = Part->operands();
    if (isa<SCEVMulExpr>(Part))
      return (Operands.size() > 2 || !isShift(Operands[0])) &&
             !multipliesInline(F, Bits, /*Checked=*/false);
    const auto *Divisor = dyn_cast<SCEVConstant>(Operands[1]);
    return !(Divisor && Divisor->getAPInt().isPowerOf2()) &&
           !dividesInline(F, Bits, Divisor != nullptr);
  });
}

bool keepsBitsInRegisters(const Type &Ty, const Facts &Known) {
  Type *Element = Ty.getScalarType();
  if (Element->is16bitFPTy())
    return false;
  if (!tripleOf(*Known.F.getParent()).isX86() ||
      !(Element->isFloatTy() || Element->isDoubleTy()))
    return true;
  // SSE takes a type over from x87 when it has vectors of it.
  return Known.TTI.isTypeLegal(
      FixedVectorType::get(Element, 128 / Element->getScalarSizeInBits()));
}

} // namespace nestfold
