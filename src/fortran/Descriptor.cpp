#include "fortran/Descriptor.h"

using namespace llvm;

namespace nestfold::fortran {

/// Each rank costs a helper of its own.
constexpr unsigned RankBudget = 7;

Result<unsigned> rankOf(const Value &Descriptor) {
  // The fields before the axes.
  constexpr unsigned Header = 7;
  Type *Held = nullptr;
  if (const auto *Local = dyn_cast<AllocaInst>(&Descriptor))
    Held = Local->getAllocatedType();
  else if (const auto *Global = dyn_cast<GlobalVariable>(&Descriptor))
    Held = Global->getValueType();
  const auto *Fields = dyn_cast_or_null<StructType>(Held);
  if (!Fields || Fields->getNumElements() < Header)
    return refuse(Reason::UnknownDescriptor, "the rank");
  if (Fields->getNumElements() == Header)
    return 0;
  const auto *Axes = dyn_cast<ArrayType>(Fields->getElementType(Header));
  if (!Axes || Fields->getNumElements() > Header + 1)
    return refuse(Reason::DerivedType);
  if (Axes->getNumElements() > RankBudget)
    return overBudget("the rank", RankBudget);
  return Axes->getNumElements();
}

/// Null if no field starts at \p Offset.
static Type *typeOfField(LLVMContext &Context, uint64_t Offset) {
  if (Offset == field::Base)
    return PointerType::get(Context, 0);
  if (Offset == field::Version)
    return Type::getInt32Ty(Context);
  if (Offset >= field::Rank && Offset <= field::Extra)
    return Type::getInt8Ty(Context);
  return Offset % 8 == 0 ? Type::getInt64Ty(Context) : nullptr;
}

Value *loadField(IRBuilderBase &B, Value *Descriptor, unsigned Offset) {
  return B.CreateAlignedLoad(typeOfField(B.getContext(), Offset),
                             B.CreatePtrAdd(Descriptor, B.getInt64(Offset)),
                             Align(1));
}

void storeField(IRBuilderBase &B, Value *Descriptor, unsigned Offset,
                Value *V) {
  B.CreateAlignedStore(V, B.CreatePtrAdd(Descriptor, B.getInt64(Offset)),
                       Align(1));
}

Section loadSection(IRBuilderBase &B, Value *Descriptor, unsigned Rank) {
  Section S{loadField(B, Descriptor, field::Base),
            loadField(B, Descriptor, field::Bytes),
            {}};
  for (unsigned K = 0; K < Rank; ++K)
    S.Axes.push_back({loadField(B, Descriptor, field::extent(K)),
                      loadField(B, Descriptor, field::stride(K))});
  return S;
}

void storeSection(IRBuilderBase &B, Value *Descriptor, const Section &S) {
  storeField(B, Descriptor, field::Base, S.Base);
  storeField(B, Descriptor, field::Bytes, S.Bytes);
  for (auto [K, A] : enumerate(S.Axes)) {
    storeField(B, Descriptor, field::lowerBound(K), B.getInt64(1));
    storeField(B, Descriptor, field::extent(K), A.Extent);
    storeField(B, Descriptor, field::stride(K), A.Stride);
  }
}

Value *LocalDescriptor::operator[](unsigned Offset) const {
  auto Found = Stores.find(Offset);
  return Found == Stores.end() ? nullptr : Found->second->getValueOperand();
}

static bool collectUses(Value &Address, unsigned Offset, const CallInst &Call,
                        LocalDescriptor &Found) {
  Type *Field = typeOfField(Call.getContext(), Offset);
  return all_of(Address.uses(), [&](Use &U) {
    auto *User = cast<Instruction>(U.getUser());
    if (User == &Call)
      return Offset == 0;
    if (auto *Step = dyn_cast<GetElementPtrInst>(User)) {
      APInt Bytes(64, 0);
      return Step->accumulateConstantOffset(Call.getDataLayout(), Bytes) &&
             Bytes.ule(field::stride(RankBudget)) &&
             collectUses(*Step, Offset + Bytes.getZExtValue(), Call, Found);
    }
    if (auto *Store = dyn_cast<StoreInst>(User))
      return Store->isSimple() && Store->getValueOperand() != &Address &&
             Store->getValueOperand()->getType() == Field &&
             Found.Stores.emplace(Offset, Store).second;
    Found.Reads.emplace_back(User, Offset);
    if (auto *Load = dyn_cast<LoadInst>(User))
      return Load->isSimple() && Load->getType() == Field;
    return isa<MemCpyInst>(User) && U.getOperandNo() == 1 &&
           Offset >= field::Bytes;
  });
}

std::optional<LocalDescriptor> usesOf(Value &Descriptor, const CallInst &Call) {
  LocalDescriptor Found;
  if (!isa<AllocaInst>(Descriptor) || !collectUses(Descriptor, 0, Call, Found))
    return std::nullopt;
  return Found;
}

} // namespace nestfold::fortran
