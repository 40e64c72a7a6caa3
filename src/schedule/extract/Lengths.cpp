// A number beside a pointer proves nothing in C. Two kinds of length do: the
// difference of two pointers, which must lie in one array, and what Rust keeps
// with a slice or a vector.

#include "schedule/extract/Lengths.h"

#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace nestfold::extract {

static bool isFromRustc(const Module &Unit) {
  const NamedMDNode *Producers = Unit.getNamedMetadata("llvm.ident");
  return Producers && all_of(Producers->operands(), [](const MDNode *Each) {
           const auto *Name =
               Each->getNumOperands()
                   ? dyn_cast_or_null<MDString>(Each->getOperand(0))
                   : nullptr;
           return Name && Name->getString().starts_with("rustc version");
         });
}

/// A thin reference would be dereferenceable, and a raw pointer could be null.
static bool isRustLength(const Value &Length, const Value &Table,
                         const Function &F) {
  const DataLayout &DL = F.getDataLayout();
  if (!isFromRustc(*F.getParent()))
    return false;
  if (const auto *Slice = dyn_cast<Argument>(&Table))
    return Slice->hasAttribute(Attribute::NonNull) && Slice->getParamAlign() &&
           !Slice->getDereferenceableBytes() && isa<Argument>(Length) &&
           cast<Argument>(Length).getArgNo() == Slice->getArgNo() + 1;
  const auto *Start = dyn_cast<LoadInst>(&Table),
             *Count = dyn_cast<LoadInst>(&Length);
  return Start && Count && Start->hasMetadata(LLVMContext::MD_nonnull) &&
         Count->getPointerOperand()->getPointerOffsetFrom(
             Start->getPointerOperand(), DL) == DL.getPointerSize();
}

/// Whether \p Length counts the elements of \p Bytes that start at \p Table.
static bool isLengthOf(const Symbol &Length, const Symbol &Table, int64_t Bytes,
                       const Function &F) {
  if (Length.Kind == Symbol::Quotient) {
    const Symbol *End = (Length.Operands[0] + Polynomial(Table)).asSymbol();
    return End && End->isPointer() && Length.Operands[1] == Bytes;
  }
  if (!Length.V || !Table.V)
    return false;
  auto Difference =
      m_Sub(m_PtrToIntOrAddr(m_Value()), m_PtrToIntOrAddr(m_Specific(Table.V)));
  return match(Length.V, m_SDiv(Difference, m_SpecificInt(Bytes))) ||
         (isPowerOf2_64(Bytes) &&
          match(Length.V, m_AShr(Difference, m_SpecificInt(Log2_64(Bytes))))) ||
         isRustLength(*Length.V, *Table.V, F);
}

bool assumeInsideVector(Draft &M, const Polynomial &Address,
                        const BasicBlock &Block) {
  const Symbol &Table = *baseOf(Address), *Length = nullptr;
  Polynomial Offset = Address - Polynomial(Table);
  int64_t Bytes = 0;
  for (const Polynomial::Term &T : Offset.terms())
    if (!T.Factors.empty())
      Bytes = std::gcd(Bytes, T.Coefficient);
  for (const Inequality &Need : M.Needs.Inequalities)
    if (Need.Why == Purpose::ChecksPass)
      Need.Value.mentions([&](const Symbol &S) {
        if (isLengthOf(S, Table, Bytes, M.Values.facts().F))
          Length = &S;
        return false;
      });
  if (!Length)
    return false;
  for (const Polynomial &Room :
       {Offset, Polynomial(*Length) * Bytes - 1 - Offset})
    M.Needs.nonNegative(Room, Purpose::ChecksPass, &Block);
  return true;
}

} // namespace nestfold::extract
